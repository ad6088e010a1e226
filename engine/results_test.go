package engine_test

import (
	"bytes"
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/gantrytest"
)

func pageText(page int) []byte { return bytes.Repeat(fmt.Append(nil, "page ", page, " "), 200_000) }

func TestResultHasEachPageOnce(t *testing.T) {
	var failed atomic.Bool
	handler := gantry.HandlerFunc(func(ctx context.Context, job *gantry.Job) error {
		if job.Lane == "urgent" {
			return nil
		}
		var page int
		for job.Resume(&page); page < 5; page++ {
			if _, err := job.Result().Write(pageText(page)); err != nil {
				return err
			}
			if page == 3 && failed.CompareAndSwap(false, true) {
				return errBroken
			}
			if err := sleep(ctx, 10*time.Second); err != nil {
				return err
			}
			job.Progress(int64(page+1), 5)
			if err := job.Checkpoint(ctx, page+1); err != nil {
				return err
			}
		}
		_, err := job.Result().Write([]byte("end"))
		return err
	})
	gantrytest.Run(t, config.Config{Preempt: config.PreemptCancel}, handler, func(t *testing.T, kit *gantrytest.Kit) {
		id := kit.Submit("bulk", "x")
		kit.Advance(15 * time.Second)
		kit.Submit("urgent", "x")
		kit.Restart()
		status, err := kit.Engine.Job(id)
		require.NoError(t, err)
		require.Equal(t, gantry.Progress{Done: 2, Total: 5}, status.Progress)
		_, _, err = kit.Engine.Result(id)
		require.ErrorIs(t, err, engine.ErrWrongState)

		want := bytes.Join([][]byte{pageText(0), pageText(1), pageText(2), pageText(3), pageText(4), []byte("end")}, nil)
		require.True(t, bytes.Equal(want, kit.Await(id).Result))
		kit.Restart()
		require.True(t, bytes.Equal(want, kit.Job(id).Result))
	})
}

func TestEndedJobsAreKeptAsLongAsKeepSays(t *testing.T) {
	handler := gantry.HandlerFunc(func(_ context.Context, job *gantry.Job) error {
		if string(job.Body) == "bad" {
			return gantry.Fail(errBroken)
		}
		_, err := job.Result().Write(job.Body)
		return err
	})
	settings := config.Config{Keep: config.Keep{Results: time.Hour, Done: 2 * time.Hour}}
	gantrytest.Run(t, settings, handler, func(t *testing.T, kit *gantrytest.Kit) {
		done, dead := kit.Submit("bulk", "text"), kit.Submit("bulk", "bad")
		kit.Advance(59 * time.Minute)
		require.Equal(t, "text", string(kit.Job(done).Result))
		kit.Advance(3 * time.Minute)
		_, _, err := kit.Engine.Result(done)
		require.ErrorIs(t, err, engine.ErrResultGone)
		kit.Advance(time.Hour)
		_, err = kit.Engine.Job(done)
		require.ErrorIs(t, err, engine.ErrUnknownJob)
		status, err := kit.Engine.Job(dead)
		require.NoError(t, err)
		require.Equal(t, "broken", status.Error)
	})
}

func TestMessagesWithOneKeyShareOneJob(t *testing.T) {
	handler := gantry.HandlerFunc(func(ctx context.Context, job *gantry.Job) error {
		if err := pages(ctx, job); err != nil {
			return gantry.Fail(err) // which must not make a dead letter of stepping aside
		}
		_, err := job.Result().Write([]byte(job.ID))
		return err
	})
	settings := config.Config{Lanes: []config.Lane{{Name: "urgent"}, {Name: "bulk", UniqueFor: time.Hour}}}
	gantrytest.Run(t, settings, handler, func(t *testing.T, kit *gantrytest.Kit) {
		keyed := func(lane, key, body string) string {
			return kit.SubmitJob(lane, engine.Submission{Body: []byte(body), Key: key})
		}
		first := keyed("bulk", "a", "2m")
		follower, cancelled := keyed("urgent", "a", "2m"), keyed("urgent", "a", "2m")
		_, err := kit.Engine.Cancel(t.Context(), cancelled)
		require.NoError(t, err)
		kit.Submit("urgent", "10s")
		kit.Advance(30 * time.Second)
		require.Zero(t, kit.Job(first).Preemptions, "the job does not run in the most urgent lane that asked")
		kit.Restart()

		require.Equal(t, first, string(kit.Await(follower).Result))
		require.Empty(t, kit.Job(follower).Starts)
		require.Equal(t, gantry.StateCancelled, kit.Job(cancelled).State)

		kit.Advance(30 * time.Minute)
		require.Equal(t, first, string(kit.Await(keyed("bulk", "a", "2m")).Result), "unique_for")
		later := keyed("urgent", "a", "2m")
		require.Equal(t, later, string(kit.Await(later).Result), "it was sent after the first had ended")

		kit.Submit("urgent", "10s")
		failing, second := keyed("bulk", "b", "no duration"), keyed("bulk", "b", "10s")
		require.Equal(t, gantry.StateDead, kit.Await(failing).State)
		require.Equal(t, second, string(kit.Await(second).Result))
	})
}

func TestKeyJoinsAJobThatIsParked(t *testing.T) {
	handler := gantry.HandlerFunc(func(ctx context.Context, job *gantry.Job) error {
		if !job.Resume(new(bool)) {
			_ = job.Checkpoint(ctx, true)
			return gantry.Snooze(10 * time.Minute)
		}
		_, err := job.Result().Write([]byte(job.ID))
		return err
	})
	settings := config.Config{Keep: config.Keep{Results: time.Minute}, Lanes: []config.Lane{{Name: "bulk", UniqueFor: time.Hour}}}
	gantrytest.Run(t, settings, handler, func(t *testing.T, kit *gantrytest.Kit) {
		keyed := engine.Submission{Body: instant, Key: "k"}
		first := kit.SubmitJob("bulk", keyed)
		kit.Advance(time.Minute)
		second := kit.SubmitJob("bulk", keyed)
		kit.Restart()
		require.Equal(t, first, string(kit.Await(second).Result))
		require.Empty(t, kit.Job(second).Starts)

		kit.Advance(5 * time.Minute)
		third := kit.SubmitJob("bulk", keyed)
		require.Equal(t, third, string(kit.Await(third).Result), "it joined a job whose result is gone")
	})
}
