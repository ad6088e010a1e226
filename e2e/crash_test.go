//go:build rocketmq

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/actors"
	"github.com/gantry/gantry/ledger"
)

func TestAJobKilledInMidRunGoesOnAtOnce(t *testing.T) {
	t.Parallel()
	s, finish := newStrictScene(t), make(gate)
	worker := newRecorder(t, finish.hold)
	file, id := s.settingsFile(obligingWorker(worker)), s.send(s.bulk, "long")
	first := launchReady(t, file)
	leaseEnd := lastLeaseEnd(s.awaitStored(func(record ledger.Record) bool { return running(record) && leasedLong(record) }, id))
	killed := time.Now()
	first.kill()

	second := launch(t, "run", "-c", file)
	again := worker.awaitStarts(2)[1]
	t.Logf("the job ran again %v after the kill", again.started.Sub(killed))
	assert.True(t, again.started.Before(leaseEnd), "it must not wait for the broker")
	assert.Equal(t, 1, again.attempt, "a crash spends no attempt")
	finish.open()
	second.awaitDone(id)
	second.stop()
	s.assertNothingComesBack(s.bulk, leaseEnd)
	assert.Len(t, worker.starts.all(), 2)
}

func TestAJobThatKillsTheEngineIsDeadLetteredAfterThreeCrashes(t *testing.T) {
	t.Parallel()
	s := newStrictScene(t)
	worker, deadLetters := newRecorder(t, make(gate).holdOnly("poison")), s.deadLetters(s.urgent)
	file, poison := s.settingsFile(obligingWorker(worker)), s.send(s.urgent, "poison")
	binary := launchReady(t, file)
	worker.awaitStart(poison)
	others := s.sendMany(s.bulk, 2)
	s.awaitStored(leasedLong, append(others, poison)...)

	// After the first crash the engine records a start beforehand, so these come at once.
	for crash := 1; crash <= 3; crash++ {
		worker.starts.await(t, "the poison to run", crash, runOf(poison))
		binary.kill()
		binary = launch(t, "run", "-c", file)
	}
	binary.awaitReadiness(http.StatusOK)
	assert.Contains(t, binary.awaitState(gantry.StateDead, poison).Error, "the engine died 3 times in a row")
	binary.awaitDone(others...)
	deadLetters.await(t, "the dead letter", 1, sightingOf(poison))
	assert.Len(t, worker.starts.matching(runOf(poison)), 3)
	assert.Len(t, worker.starts.matching(runOf(others...)), len(others))
}

// A first run is not recorded beforehand, so this costs one more crash, and the
// group's only retry.
func TestAJobThatKillsTheEngineAtOnceIsDeadLetteredToo(t *testing.T) {
	t.Parallel()
	s := newStrictScene(t)
	file := s.settingsFile(`worker: {command: [sh, -c, 'grep -qv poison || kill -9 "$ENGINE_PID"']}`)
	poison := s.send(s.bulk, "poison")
	start := func() *process {
		return launchCommand(t, exec.CommandContext(t.Context(), "sh", "-c", `export ENGINE_PID=$$; exec "$@"`, "sh", binaryPath(t), "run", "-c", file))
	}

	binary, crashes := start(), 0
	eventually(t, "the dead letter", func() bool {
		select {
		case <-binary.exited:
			binary, crashes = start(), crashes+1
			return false
		default:
			return strings.Contains(binary.stderr(), "job dead-lettered")
		}
	})
	assert.Contains(t, []int{3, 4}, crashes)
	assert.Contains(t, binary.awaitState(gantry.StateDead, poison).Error, "the engine died 3 times in a row")
	binary.awaitDone(s.send(s.bulk, "healthy"))
}

func TestAfterACrashAWorkerThatComputesOnGetsNoSecondJob(t *testing.T) {
	t.Parallel()
	s, finish := newStrictScene(t), make(gate)
	var computing atomic.Int64
	worker := newRecorder(t, func(_ context.Context, call run) error {
		assert.EqualValues(t, 1, computing.Add(1), "jobs at the worker")
		defer computing.Add(-1)
		return finish.hold(t.Context(), call) // deaf to a hang-up
	})
	var refusals journal[time.Time]
	idle := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, _ *http.Request) {
		if computing.Load() > 0 {
			refusals.add(time.Now())
			response.WriteHeader(http.StatusConflict)
		}
	}))
	t.Cleanup(idle.Close)
	file := s.settingsFile(fmt.Sprintf("worker: {http: {url: %q, idle: {url: %q}}}", worker.serve(), idle.URL))
	ids := s.sendMany(s.bulk, 2)
	first := launchReady(t, file)
	worker.awaitStarts(1)
	s.awaitStored(leasedLong, ids...)
	first.kill()

	second := launchReady(t, file)
	ids = append(ids, s.send(s.urgent, "chat.pdf"))
	second.awaitState(gantry.StateQueued, ids[2])
	refusals.await(t, "more idle probes", len(refusals.all())+2, func(time.Time) bool { return true })
	assert.Equal(t, actors.SlotUnknown, second.snapshot().Slots[0].State)
	require.Len(t, worker.starts.all(), 1)

	finish.open()
	second.awaitDone(ids...)
	assert.Equal(t, ids[2], worker.awaitStarts(2)[1].id, "the urgent job is first when the slot opens")
}
