package engine_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/gantrytest"
)

var instant = []byte("0s")

func TestDelaysArePunctualOverRestarts(t *testing.T) {
	gantrytest.Run(t, config.Config{}, gantry.HandlerFunc(work), func(t *testing.T, kit *gantrytest.Kit) {
		delays := map[string]time.Duration{}
		for _, delay := range []time.Duration{time.Millisecond, 900 * time.Millisecond, 90 * time.Second, 13 * time.Hour} {
			delays[kit.SubmitJob("bulk", engine.Submission{Body: instant, Delay: delay})] = delay
		}
		require.Zero(t, kit.Await(kit.Submit("bulk", "0s")).Waited, "delayed jobs hold up one that is due")
		kit.Advance(time.Minute)
		kit.Restart()
		kit.Advance(12*time.Hour + time.Minute)
		kit.Restart()
		for id, delay := range delays {
			job := kit.Await(id)
			require.Equal(t, delay, job.Waited)
			require.Len(t, job.Starts, 1)
		}
		require.Zero(t, count(kit.Events(), gantry.JobJoined), "a lease lapsed")
	})
}

func TestAttemptsAndBackoffSurviveRestarts(t *testing.T) {
	settings := config.Config{Retry: config.Retry{Attempts: 3, First: time.Minute}}
	gantrytest.Run(t, settings, gantry.HandlerFunc(work), func(t *testing.T, kit *gantrytest.Kit) {
		id := kit.Submit("bulk", "no duration")
		for range 10 {
			kit.Restart()
			kit.Advance(25 * time.Second)
		}
		job := kit.Await(id)
		require.Equal(t, gantry.StateDead, job.State)
		require.Len(t, job.Starts, 3)
		require.GreaterOrEqual(t, job.Starts[1].Sub(job.Starts[0]), time.Minute)
		require.GreaterOrEqual(t, job.Starts[2].Sub(job.Starts[1]), 2*time.Minute)
	})
}

func TestOnlyJobsThatHaveNotStartedExpire(t *testing.T) {
	settings := config.Config{Lanes: []config.Lane{{Name: "urgent"}, {Name: "bulk", ExpireAfter: time.Minute}}}
	gantrytest.Run(t, settings, gantry.HandlerFunc(pages), func(t *testing.T, kit *gantrytest.Kit) {
		delayed := kit.SubmitJob("bulk", engine.Submission{Body: instant, Delay: time.Hour})
		tooLate := kit.SubmitJob("urgent", engine.Submission{Body: instant, Delay: time.Hour, Expires: time.Now().Add(30 * time.Second)})
		started, waiting := kit.Submit("bulk", "30s"), kit.Submit("bulk", "30s")
		kit.Submit("urgent", "5m")
		kit.Advance(time.Minute)
		require.Equal(t, gantry.StateExpired, kit.Job(tooLate).State)
		require.Equal(t, gantry.StateExpired, kit.Job(waiting).State)
		require.Equal(t, gantry.StateDone, kit.Await(started).State)
		require.Equal(t, gantry.StateDone, kit.Await(delayed).State, "the wait counts from the due time")
		require.Empty(t, kit.Job(waiting).Starts)
	})
}

func TestUnreadableTimeIsDeadAndCanBeReplayed(t *testing.T) {
	gantrytest.Run(t, config.Config{}, gantry.HandlerFunc(work), func(t *testing.T, kit *gantrytest.Kit) {
		id := kit.SubmitJob("bulk", engine.Submission{Body: instant, Properties: map[string]string{gantry.PropertyAt: "2030-01-05 10:00:00"}})
		require.Equal(t, gantry.StateDead, kit.Job(id).State)
		require.Contains(t, kit.Job(id).Error, "timezone")
		_, err := kit.Engine.Retry(context.Background(), id)
		require.NoError(t, err)
		require.Equal(t, gantry.StateDone, kit.Await(id).State)
	})
}

func TestOldBacklogIsRescuedAndRunsInOrder(t *testing.T) {
	settings := config.Config{Lanes: []config.Lane{{Name: "bulk", RescueAfter: time.Hour}}}
	gantrytest.Run(t, settings, gantry.HandlerFunc(func(ctx context.Context, _ *gantry.Job) error { return sleep(ctx, 2*time.Minute) }), func(t *testing.T, kit *gantrytest.Kit) {
		var ids []string
		for range 120 {
			// Together they are more than a lane keeps in memory.
			ids = append(ids, kit.SubmitJob("bulk", engine.Submission{Body: make([]byte, 512<<10)}))
		}
		kit.Advance(59 * time.Minute)
		require.LessOrEqual(t, kit.Engine.Snapshot().Lanes[0].Queued, 2)
		kit.Advance(2 * time.Minute)
		require.Equal(t, 120-31, kit.Engine.Snapshot().Lanes[0].Queued)
		kit.Restart()

		for _, id := range ids {
			kit.Await(id)
		}
		// Polls that run side by side may answer in any order, so the order is that of receipt.
		order := map[gantry.EventKind][]string{}
		for _, event := range kit.Events() {
			order[event.Kind] = append(order[event.Kind], event.JobID)
		}
		require.ElementsMatch(t, ids, order[gantry.JobStarted])
		require.Equal(t, order[gantry.JobReceived], order[gantry.JobStarted])
	})
}

func TestJobsThatAnUnwellWorkerRefusedStillExpire(t *testing.T) {
	settings := config.Config{Lanes: []config.Lane{{Name: "chat", ExpireAfter: time.Minute}}}
	down := gantry.HandlerFunc(func(context.Context, *gantry.Job) error { return gantry.Busy(errBroken) })
	gantrytest.Run(t, settings, down, func(t *testing.T, kit *gantrytest.Kit) {
		id := kit.Submit("chat", "x")
		kit.Advance(time.Minute)
		require.NotEmpty(t, kit.Job(id).Starts)
		require.Equal(t, gantry.StateExpired, kit.Job(id).State)
	})
}

func TestSnoozeIntoThePastDoesNotSpin(t *testing.T) {
	snooze := gantry.HandlerFunc(func(context.Context, *gantry.Job) error { return gantry.Snooze(-time.Hour) })
	gantrytest.Run(t, config.Config{}, snooze, func(t *testing.T, kit *gantrytest.Kit) {
		id := kit.Submit("urgent", "x")
		kit.Advance(time.Second)
		require.Len(t, kit.Job(id).Starts, 11)
	})
}
