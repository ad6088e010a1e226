//go:build rocketmq

package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/ledger"
)

const (
	// failures is how often a flaky job fails before it succeeds.
	failures  = 2
	flakyBody = `{"flaky": true}`
	// longWait outlasts a first lease and the broker's lag, so a job that was not
	// parked would come back during it.
	longWait = 18 * time.Second
)

// waitingRoom is an engine with jobs that wait for longWait in every way there is.
type waitingRoom struct {
	*scene
	worker      *recorder
	file        string
	engine      *process
	deadLetters *journal[sighting]
	// due has the delayed jobs, and ids has those and the flaky ones.
	due        map[string]time.Time
	flaky, ids []string
}

func newWaitingRoom(t *testing.T) *waitingRoom {
	t.Helper()
	r := &waitingRoom{scene: newStrictScene(t), due: map[string]time.Time{}}
	r.worker = newRecorder(t, func(_ context.Context, call run) error {
		if call.body == flakyBody && len(r.worker.starts.matching(runOf(call.id))) <= failures {
			return errors.New("not yet")
		}
		return nil
	})
	// The first retry comes at once, and the second after longWait.
	r.bulkKeys = fmt.Sprintf(`due: "{{ json.runAt }}", retry: {first: 20ms, factor: 1000, max: %v}`, longWait)
	r.file, r.deadLetters = r.settingsFile(obligingWorker(r.worker)), r.scene.deadLetters(r.bulk)
	r.engine = launchReady(t, r.file)

	for range 4 {
		at := time.Now().Add(longWait).Truncate(time.Millisecond)
		r.due[r.sendWith(r.bulk, "{}", gantry.PropertyDelay, longWait.String())] = at
		r.due[r.sendWith(r.bulk, "{}", gantry.PropertyAt, at.Format(time.RFC3339Nano))] = at
		r.due[r.sendWith(r.bulk, "{}", gantry.PropertyAt, strconv.FormatInt(at.UnixMilli(), 10))] = at
		r.due[r.send(r.bulk, fmt.Sprintf(`{"runAt": %q}`, at.Format(time.RFC3339Nano)))] = at
	}
	// Five that fail in a row would be put down to the worker.
	r.flaky = []string{r.send(r.bulk, flakyBody), r.send(r.bulk, flakyBody)}
	r.ids = slices.AppendSeq(slices.Clone(r.flaky), maps.Keys(r.due))
	return r
}

// awaitLull returns the ledger at a moment when a crash interrupts no run and no
// broker call, either of which may rightly repeat. Only a very slow machine has
// to let the jobs end first.
func (r *waitingRoom) awaitLull() map[string]ledger.Record {
	r.t.Helper()
	return r.awaitStored(func(record ledger.Record) bool {
		parked := leasedLong(record) && time.Until(record.Due) > 3*time.Second && record.Leases[0].RenewAt.After(record.Due)
		return parked || settled(record)
	}, r.ids...)
}

func (r *waitingRoom) assertEachRanOnTimeAndOnce() {
	r.t.Helper()
	for id, due := range r.due {
		if runs := r.worker.starts.matching(runOf(id)); assert.Len(r.t, runs, 1) {
			assert.False(r.t, runs[0].started.Before(due), "job %s ran %v early", id, due.Sub(runs[0].started))
		}
	}
	for _, id := range r.flaky {
		if runs := r.worker.starts.matching(runOf(id)); assert.Len(r.t, runs, failures+1) {
			assert.GreaterOrEqual(r.t, runs[failures].started.Sub(runs[failures-1].started), longWait)
		}
	}
	assert.Empty(r.t, r.deadLetters.matching(sightingOf(r.ids...)), "the broker dead-lettered these")
}

func TestDelayedJobsAndRetriesSurviveRestarts(t *testing.T) {
	t.Parallel()
	r := newWaitingRoom(t)
	leaseEnd := lastLeaseEnd(r.awaitLull())
	kill, stop := (*process).kill, (*process).stop
	for _, end := range []func(*process){kill, stop, kill, kill, stop} {
		r.awaitLull()
		end(r.engine)
		r.engine = launchReady(t, r.file)
		t.Logf("%d runs were still to come after this restart", len(r.ids)+failures*len(r.flaky)-len(r.worker.starts.all()))
	}
	r.awaitStored(settled, r.ids...)
	r.engine.awaitDone(r.ids...)
	r.engine.stop()

	r.assertNothingComesBack(r.bulk, leaseEnd)
	r.assertEachRanOnTimeAndOnce()
	for _, id := range r.flaky {
		for i, call := range r.worker.starts.matching(runOf(id)) {
			assert.Equal(t, i+1, call.attempt)
		}
	}
}

func TestDelayedJobsAndRetriesSurviveTheLossOfTheLedger(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*process){"after a crash": (*process).kill, "after a stop": (*process).stop} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newWaitingRoom(t)
			r.awaitLull()
			end(r.engine)
			require.NoError(t, os.RemoveAll(r.dataDir))
			lost := time.Now()

			r.engine = launchReady(t, r.file)
			r.worker.ends.await(t, "every run", len(r.ids)+failures*len(r.flaky), runOf(r.ids...))
			r.assertEachRanOnTimeAndOnce()
			for id := range r.due {
				assert.False(t, r.engine.job(id).Due.After(lost.Add(longWait)), "the delay of job %s began again", id)
			}
		})
	}
}
