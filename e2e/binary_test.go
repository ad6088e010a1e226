//go:build rocketmq

package e2e

import (
	"fmt"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/internal/lease"
	"github.com/gantry/gantry/internal/rocketmqtest"
)

func httpWorker(worker *recorder) string {
	return fmt.Sprintf("worker: {http: {url: %q}}", worker.serve())
}

// obligingWorker is one that stops when the engine hangs up, so that its slot
// need not stay closed after a crash.
func obligingWorker(worker *recorder) string {
	return fmt.Sprintf("worker: {http: {url: %q, cooldown: 0}}", worker.serve())
}

func TestTheBinaryNamesAMissingTopic(t *testing.T) {
	t.Parallel()
	s, worker := newScene(t), newRecorder(t, nil)
	s.send(s.urgent, "must stay at the broker")
	s.bulk.Topic = rocketmqtest.UniqueName(t)

	binary := launch(t, "run", "-c", s.settingsFile(httpWorker(worker)))
	assert.Equal(t, 2, binary.wait())
	assert.Contains(t, binary.stderr(), fmt.Sprintf("topic %q does not exist", s.bulk.Topic))
	assert.Contains(t, binary.stderr(), "mqadmin updateTopic")
	assert.Empty(t, worker.starts.all())
}

func TestSIGTERMFinishesTheRunningJobAndLeavesTheRest(t *testing.T) {
	t.Parallel()
	s, finish := newScene(t), make(gate)
	worker := newRecorder(t, finish.hold)
	file := s.settingsFile(httpWorker(worker))
	bulk, urgent := s.sendMany(s.bulk, 4), s.send(s.urgent, "chat.pdf")

	first := launch(t, "run", "-c", file)
	first.awaitReadiness(http.StatusOK)
	call := worker.awaitStart(urgent)
	assert.Equal(t, run{id: urgent, lane: "urgent", body: "chat.pdf", attempt: 1, started: call.started}, call)

	first.signal(syscall.SIGTERM)
	first.awaitReadiness(http.StatusServiceUnavailable)
	require.Empty(t, worker.ends.all(), "the drain must not hang up on the worker")
	finish.open()
	require.Equal(t, 0, first.wait())
	firstExit := time.Now()
	require.Len(t, worker.starts.all(), 1, "no job may start during the drain")

	second := launch(t, "run", "-c", file)
	worker.awaitEnd(bulk...)
	second.signal(syscall.SIGTERM)
	require.Equal(t, 0, second.wait())
	worker.assertNothingRanTwice()
	s.assertNothingComesBack(s.urgent, firstExit.Add(lease.Term))
}

func TestAKilledBinaryLosesNoJob(t *testing.T) {
	t.Parallel()
	s, finish := newScene(t), make(gate)
	worker := newRecorder(t, finish.hold)
	file := s.settingsFile(obligingWorker(worker))
	ids := s.sendMany(s.bulk, 4)

	first := launch(t, "run", "-c", file)
	interrupted := worker.awaitStarts(1)[0].id
	first.kill()
	worker.awaitEnd(interrupted)
	finish.open()

	launch(t, "run", "-c", file)
	worker.awaitEnd(ids...)
	worker.ends.await(t, "the interrupted job to run again", 2, runOf(interrupted))
}
