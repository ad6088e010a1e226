package engine_test

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/gantrytest"
)

var errBroken = errors.New("broken")

type nilPointerError struct{ text string }

func (e *nilPointerError) Error() string { return e.text }

func TestFailuresAreRetriedAfterOneTwoAndFourSeconds(t *testing.T) {
	for name, c := range map[string]struct {
		fail   func() error
		reason string
	}{
		"error":              {func() error { return errBroken }, "broken"},
		"panic":              {func() error { panic("boom") }, "panic: boom"},
		"goexit":             {func() error { runtime.Goexit(); return nil }, "without returning"},
		"error which panics": {func() error { return (*nilPointerError)(nil) }, "nil pointer"},
	} {
		t.Run(name, func(t *testing.T) {
			handler := gantry.HandlerFunc(func(_ context.Context, job *gantry.Job) error {
				if string(job.Body) == "good" {
					return nil
				}
				return c.fail()
			})
			gantrytest.Run(t, config.Config{}, handler, func(t *testing.T, kit *gantrytest.Kit) {
				bad := kit.Submit("bulk", "bad")
				require.Zero(t, kit.Await(kit.Submit("bulk", "good")).Waited, "a waiting retry keeps its slot")
				job := kit.Await(bad)
				require.Equal(t, gantry.StateDead, job.State)
				require.Contains(t, job.Error, c.reason)
				require.Len(t, job.Starts, 4)
				for i, wait := range []time.Duration{time.Second, 2 * time.Second, 4 * time.Second} {
					require.WithinRange(t, job.Starts[i+1], job.Starts[i].Add(wait), job.Starts[i].Add(wait*11/10))
				}
			})
		})
	}
}

func TestBadJSONIsDeadAtOnce(t *testing.T) {
	handler := gantry.JSON(func(_ context.Context, _ *gantry.Job, payload struct{ ID int64 }) error {
		if payload.ID != 1234567890123456789 {
			return errBroken
		}
		return nil
	})
	gantrytest.Run(t, config.Config{}, handler, func(t *testing.T, kit *gantrytest.Kit) {
		job := kit.Await(kit.Submit("bulk", "<xml/>"))
		require.Equal(t, gantry.StateDead, job.State)
		require.Equal(t, 1, job.Attempts)
		require.Contains(t, job.Error, "not the JSON")
		require.Equal(t, gantry.StateDone, kit.Await(kit.Submit("bulk", "\uFEFF{\"id\": 1234567890123456789}\r\n")).State)
	})
}

func TestSnoozeSpendsNoAttempt(t *testing.T) {
	var runs atomic.Int32
	handler := gantry.HandlerFunc(func(context.Context, *gantry.Job) error {
		if runs.Add(1) <= 6 {
			return gantry.Snooze(10 * time.Minute)
		}
		return nil
	})
	gantrytest.Run(t, config.Config{}, handler, func(t *testing.T, kit *gantrytest.Kit) {
		job := kit.Await(kit.Submit("bulk", "x"))
		require.Equal(t, gantry.StateDone, job.State)
		require.Equal(t, 1, job.Attempts)
		require.Equal(t, time.Hour, job.Starts[6].Sub(job.Starts[0]))
		require.Zero(t, count(job.Events, gantry.JobJoined), "the lease lapsed")
	})
}

func TestTimeoutSpendsAnAttempt(t *testing.T) {
	settings := config.Config{Worker: config.Worker{Timeout: time.Minute}, Retry: config.Retry{Attempts: 2}}
	gantrytest.Run(t, settings, gantry.HandlerFunc(work), func(t *testing.T, kit *gantrytest.Kit) {
		job := kit.Await(kit.Submit("bulk", "1h"))
		require.Equal(t, gantry.StateDead, job.State)
		require.Equal(t, 2*time.Minute, worked(job))
		require.Contains(t, job.Error, "worker.timeout")
	})
}

func TestHandlerThatIgnoresItsContextKeepsItsSlot(t *testing.T) {
	handler := gantry.HandlerFunc(func(ctx context.Context, job *gantry.Job) error { return work(context.WithoutCancel(ctx), job) })
	gantrytest.Run(t, config.Config{Preempt: config.PreemptCancel}, handler, func(t *testing.T, kit *gantrytest.Kit) {
		bulk, urgent := kit.Submit("bulk", "5m"), kit.Submit("urgent", "1s")
		kit.Advance(time.Minute)
		require.EqualValues(t, "stuck", kit.Engine.Snapshot().Slots[0].State)
		require.Equal(t, 5*time.Minute, kit.Await(urgent).Waited)
		require.Len(t, kit.Await(bulk).Starts, 1)
		require.Equal(t, 1, count(kit.Events(), gantry.JobStuck))
	})
}

func TestOutageCostsNoJob(t *testing.T) {
	for name, outage := range map[string]error{"busy": gantry.Busy(errBroken), "plain errors": errBroken} {
		t.Run(name, func(t *testing.T) {
			var down atomic.Bool
			handler := gantry.HandlerFunc(func(context.Context, *gantry.Job) error {
				time.Sleep(2 * time.Second)
				if down.Load() {
					return outage
				}
				return nil
			})
			gantrytest.Run(t, config.Config{}, handler, func(t *testing.T, kit *gantrytest.Kit) {
				down.Store(true)
				var ids []string
				for range 30 {
					ids = append(ids, kit.Submit("bulk", "x"))
				}
				kit.Advance(10 * time.Minute)
				require.True(t, kit.Engine.Snapshot().BreakerOpen)
				down.Store(false)
				for _, id := range ids {
					job := kit.Await(id)
					require.Equal(t, gantry.StateDone, job.State)
					require.Equal(t, 1, job.Attempts)
				}
			})
		})
	}
}

func TestBadJobsDoNotBlockTheirLane(t *testing.T) {
	for name, failure := range map[string]error{"busy": gantry.Busy(errBroken), "plain errors": errBroken} {
		t.Run(name, func(t *testing.T) {
			handler := gantry.HandlerFunc(func(ctx context.Context, job *gantry.Job) error {
				if string(job.Body) == "bad" {
					return failure
				}
				return work(ctx, job)
			})
			gantrytest.Run(t, config.Config{}, handler, func(t *testing.T, kit *gantrytest.Kit) {
				want := map[string]gantry.State{}
				for range 8 {
					want[kit.Submit("bulk", "bad")] = gantry.StateDead
				}
				for range 60 {
					want[kit.Submit("bulk", "1s")] = gantry.StateDone
				}
				for id, state := range want {
					require.Equal(t, state, kit.Await(id).State)
				}
			})
		})
	}
}

// lostWorker loses sight of its first job, which goes on for five minutes.
type lostWorker struct{ busyUntil atomic.Pointer[time.Time] }

func (w *lostWorker) Handle(context.Context, *gantry.Job) error {
	if w.busyUntil.CompareAndSwap(nil, new(time.Now().Add(5*time.Minute))) {
		return gantry.Unknown(errBroken)
	}
	return nil
}

func (w *lostWorker) Idle(context.Context, string) bool {
	return !time.Now().Before(*w.busyUntil.Load())
}

func TestUnknownOutcomeClosesTheSlot(t *testing.T) {
	for wait, handler := range map[time.Duration]gantry.Handler{
		5 * time.Minute:  &lostWorker{},
		15 * time.Minute: gantry.HandlerFunc((&lostWorker{}).Handle),
	} {
		gantrytest.Run(t, config.Config{}, handler, func(t *testing.T, kit *gantrytest.Kit) {
			lost := kit.Submit("bulk", "x")
			require.Equal(t, wait, kit.Await(kit.Submit("urgent", "x")).Waited)
			require.Equal(t, 2, kit.Await(lost).Attempts)
		})
	}
}
