package engine_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/gantrytest"
)

func TestCancelWorksWhereverTheJobIs(t *testing.T) {
	gantrytest.Run(t, config.Config{}, gantry.HandlerFunc(work), func(t *testing.T, kit *gantrytest.Kit) {
		ids := []string{kit.SubmitJob("bulk", engine.Submission{Body: instant, Delay: time.Hour})}
		for range 10 { // one runs, a few are held, and the rest are at the broker
			ids = append(ids, kit.Submit("bulk", "10m"))
		}
		for _, id := range slices.Backward(ids) {
			status, err := kit.Engine.Cancel(t.Context(), id)
			require.NoError(t, err)
			require.Equal(t, gantry.StateCancelled, status.State)
		}
		kit.Restart()
		kit.Advance(2 * time.Hour)
		require.Equal(t, 1, count(kit.Events(), gantry.JobStarted))
		require.Equal(t, len(ids), kit.Engine.Snapshot().Lanes[1].Cancelled)

		_, err := kit.Engine.Cancel(t.Context(), kit.Submit("bulk", "0s"))
		require.ErrorIs(t, err, engine.ErrWrongState)
		_, err = kit.Engine.Cancel(t.Context(), "nobody")
		require.ErrorIs(t, err, engine.ErrUnknownJob)
	})
}

func TestDeadLetterKeepsItsHistoryAndIsReplayedAfresh(t *testing.T) {
	var mended atomic.Bool
	handler := gantry.HandlerFunc(func(ctx context.Context, job *gantry.Job) error {
		if !mended.Load() {
			_, _ = job.Result().Write([]byte("stale"))
			_ = job.Checkpoint(ctx, 1)
			return errBroken
		}
		if job.Resume(new(int)) || job.Attempt != 1 || job.Replay != 1 {
			return gantry.Fail(errBroken)
		}
		_, err := job.Result().Write(job.Body)
		return err
	})
	gantrytest.Run(t, config.Config{Retry: config.Retry{Attempts: 2}}, handler, func(t *testing.T, kit *gantrytest.Kit) {
		id := kit.Submit("bulk", "body")
		kit.Await(id)
		kit.Restart()
		status, err := kit.Engine.Job(id)
		require.NoError(t, err)
		var history []gantry.EventKind
		for _, entry := range status.History {
			history = append(history, entry.Event)
		}
		require.Equal(t, []gantry.EventKind{gantry.JobReceived, gantry.JobStarted, gantry.JobRetrying, gantry.JobStarted, gantry.JobDead}, history)
		require.Equal(t, 2, status.Attempt)

		mended.Store(true)
		_, err = kit.Engine.Retry(t.Context(), id)
		require.NoError(t, err)
		require.Equal(t, "body", string(kit.Await(id).Result))
		require.Zero(t, kit.Engine.Snapshot().Lanes[1].Dead)
	})
}

func TestPromotedJobOvertakes(t *testing.T) {
	gantrytest.Run(t, config.Config{}, gantry.HandlerFunc(pages), func(t *testing.T, kit *gantrytest.Kit) {
		delayed := kit.SubmitJob("bulk", engine.Submission{Body: instant, Delay: 95 * time.Second})
		kit.Submit("bulk", "10m")
		queued := kit.Submit("bulk", "10s")
		for _, id := range []string{delayed, queued} {
			status, err := kit.Engine.Promote(t.Context(), id, "")
			require.NoError(t, err)
			require.Equal(t, "urgent", status.Lane)
		}
		require.Equal(t, 10*time.Second, kit.Await(queued).Waited)
		require.Equal(t, 100*time.Second, kit.Await(delayed).Waited)
	})
}

func TestAwaitWaitsForAJobThatHasNotArrived(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		e := r.start(work)
		var last string
		for range 10 {
			last = r.send("bulk", "1m")
		}
		_, err := e.Job(last)
		require.ErrorIs(t, err, engine.ErrUnknownJob)
		status, err := e.Await(t.Context(), last)
		require.NoError(t, err)
		require.Equal(t, gantry.StateDone, status.State)

		time.AfterFunc(time.Minute, func() { _ = e.Stop(context.Background()) })
		_, err = e.Await(t.Context(), "never")
		require.ErrorIs(t, err, engine.ErrNotRunning)
	})
}

func TestPagesListEachJobOnce(t *testing.T) {
	gantrytest.Run(t, config.Config{Slots: 8}, gantry.HandlerFunc(work), func(t *testing.T, kit *gantrytest.Kit) {
		var all, running []string
		for range 7 {
			all = append(all, kit.SubmitJob("bulk", engine.Submission{Body: instant, Delay: time.Hour}), kit.Submit("urgent", "1m"))
			running = append(running, all[len(all)-1])
		}
		list := func(filter engine.JobFilter) (ids []string) {
			for filter.Limit = 3; ; {
				page, err := kit.Engine.Jobs(filter)
				require.NoError(t, err)
				for _, job := range page.Jobs {
					ids = slices.Insert(ids, 0, job.ID)
				}
				if filter.Cursor = page.Next; page.Next == "" {
					return ids
				}
			}
		}
		for range 2 { // before and after the running ones are in the ledger
			require.Equal(t, all, list(engine.JobFilter{}))
			require.Equal(t, running, list(engine.JobFilter{State: gantry.StateRunning}))
			require.Equal(t, running, list(engine.JobFilter{Lane: "urgent"}))
			kit.Advance(time.Second)
		}
	})
}

func TestSlotStaysClosedOverARestartUntilReleased(t *testing.T) {
	gantrytest.Run(t, config.Config{Slots: 1}, &lostWorker{}, func(t *testing.T, kit *gantrytest.Kit) {
		id := kit.Submit("bulk", "x")
		kit.Restart()
		kit.Advance(time.Minute)
		require.Len(t, kit.Job(id).Starts, 1)
		require.NoError(t, kit.Engine.Release(1))
		require.Equal(t, gantry.StateDone, kit.Job(id).State)
		require.ErrorIs(t, kit.Engine.Release(1), engine.ErrWrongState)

		kit.Restart()
		require.Zero(t, kit.Await(kit.Submit("bulk", "x")).Waited, "the worker was idle at the stop")
	})
}

func TestMessageInTwoLanesIsTwoJobs(t *testing.T) {
	handler := gantry.HandlerFunc(func(_ context.Context, job *gantry.Job) error {
		_, err := job.Result().Write([]byte(job.Lane))
		return err
	})
	settings := config.Config{Lanes: []config.Lane{{Name: "a", Topic: "shared"}, {Name: "b", Topic: "shared"}}}
	gantrytest.Run(t, settings, handler, func(t *testing.T, kit *gantrytest.Kit) {
		delayed := engine.Submission{Body: instant, Delay: time.Minute}
		both, neither, onlyA := kit.SubmitJob("b", delayed), kit.SubmitJob("b", delayed), kit.SubmitJob("b", delayed)
		for _, name := range []string{neither, onlyA + "@b"} {
			_, err := kit.Engine.Cancel(t.Context(), name)
			require.NoError(t, err)
		}
		kit.Advance(2 * time.Minute)
		require.Equal(t, "a", string(kit.Job(both+"@a").Result))
		require.Equal(t, "b", string(kit.Job(both+"@b").Result))
		require.Empty(t, kit.Job(neither).Starts)
		require.Equal(t, gantry.StateDone, kit.Job(onlyA+"@a").State)
		require.Equal(t, gantry.StateCancelled, kit.Job(onlyA+"@b").State)
	})
}

func TestListHasSubmissionsThatAreStillAtTheBroker(t *testing.T) {
	gantrytest.Run(t, config.Config{}, gantry.HandlerFunc(work), func(t *testing.T, kit *gantrytest.Kit) {
		for range 30 {
			kit.Submit("bulk", "1m")
		}
		page, err := kit.Engine.Jobs(engine.JobFilter{State: gantry.StateQueued})
		require.NoError(t, err)
		require.Len(t, page.Jobs, 29)
		require.True(t, kit.Engine.Snapshot().Lanes[1].Backlog)
	})
}
