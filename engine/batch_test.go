package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/gantrytest"
)

// batches notes each batch as its bodies, and takes a second for it.
type batches struct {
	seen  []string
	judge func(bodies []string) error
}

func (b *batches) handler() gantry.BatchFunc {
	return func(ctx context.Context, jobs []*gantry.Job) error {
		bodies := make([]string, len(jobs))
		for i, job := range jobs {
			bodies[i] = string(job.Body)
			fmt.Fprint(job.Result(), strings.ToUpper(bodies[i]))
		}
		b.seen = append(b.seen, strings.Join(bodies, ""))
		if err := sleep(ctx, time.Second); err != nil || b.judge == nil {
			return err
		}
		return b.judge(bodies)
	}
}

func submitEach(kit *gantrytest.Kit, lane, letters string) map[string]string {
	ids := map[string]string{}
	for letter := range strings.SplitSeq(letters, "") {
		ids[letter] = kit.Submit(lane, letter)
	}
	return ids
}

func TestABatchStartsWhenFullOrOldOrWhenTheSlotIsWanted(t *testing.T) {
	var b batches
	gantrytest.Run(t, settingsOf(t, "worker: {batch: {size: 3, wait: 1m}}"), b.handler(), func(t *testing.T, kit *gantrytest.Kit) {
		bulk := submitEach(kit, "bulk", "abcdefg")
		assert.Equal(t, 3, kit.Engine.Snapshot().Slots[0].Batch)
		urgent := submitEach(kit, "urgent", "u")
		assert.Equal(t, time.Second, kit.Await(urgent["u"]).Waited, "it neither waits to fill nor is overtaken")
		assert.Equal(t, "E", string(kit.Await(bulk["e"]).Result))
		assert.InDelta(t, 61, kit.Await(bulk["g"]).Waited.Seconds(), 1.5)
		assert.Equal(t, []string{"abc", "u", "def", "g"}, b.seen)
	})
}

func TestABatchThatFailsAsAWholeIsSplitAtNoCost(t *testing.T) {
	for name, failure := range map[string]func() error{
		"error": func() error { return errors.New("bad") }, "fail": func() error { return gantry.Fail(errors.New("bad")) },
		"panic": func() error { panic("bad") }, "unknown": func() error { return gantry.Unknown(errors.New("bad")) },
		"miscount": func() error { return gantry.Outcomes{} },
	} {
		b := batches{judge: func(bodies []string) error {
			if slices.Contains(bodies, "c") {
				return failure()
			}
			return nil
		}}
		gantrytest.Run(t, settingsOf(t, "worker: {batch: {size: 8}}"), b.handler(), func(t *testing.T, kit *gantrytest.Kit) {
			for letter, id := range submitEach(kit, "bulk", "abcdefgh") {
				if job := kit.Await(id); letter == "c" {
					assert.Equal(t, gantry.StateDead, job.State, name)
				} else {
					assert.Equal(t, "1 "+strings.ToUpper(letter), fmt.Sprint(job.Attempts, " ", string(job.Result)), name)
				}
			}
			assert.Equal(t, []string{"abcdefgh", "abcd", "ab", "cd", "c"}, b.seen[:5], name)
		})
	}
}

func TestEachJobOfABatchHasItsOwnOutcome(t *testing.T) {
	b := batches{judge: func(bodies []string) error {
		if len(bodies) < 9 {
			return nil
		}
		return append(gantry.Outcomes{nil, gantry.Fail(errors.New("torn")), gantry.Snooze(time.Hour)}, slices.Repeat([]error{errors.New("again")}, 6)...)
	}}
	gantrytest.Run(t, settingsOf(t, "worker: {batch: {size: 9}}"), b.handler(), func(t *testing.T, kit *gantrytest.Kit) {
		ids := submitEach(kit, "bulk", "abcdefghi")
		_, err := kit.Engine.Cancel(t.Context(), ids["i"])
		require.NoError(t, err)
		for letter, want := range map[string]string{"a": "done 1", "b": "dead 1", "c": "done 1", "d": "done 2", "h": "done 2", "i": "cancelled 1"} {
			job := kit.Await(ids[letter])
			assert.Equal(t, want, fmt.Sprint(job.State, " ", job.Attempts), letter)
		}
		assert.Zero(t, count(kit.Events(), gantry.BreakerOpened), "a worker that served one job is well")
	})
}

func TestAnUnwellWorkerIsProbedWithSingleJobs(t *testing.T) {
	var b batches
	b.judge = func([]string) error {
		if len(b.seen) < 3 {
			return gantry.Busy(errors.New("loading"))
		}
		return nil
	}
	gantrytest.Run(t, settingsOf(t, "worker: {batch: {size: 4}}"), b.handler(), func(t *testing.T, kit *gantrytest.Kit) {
		for _, id := range submitEach(kit, "bulk", "abcd") {
			assert.Equal(t, 1, kit.Await(id).Attempts)
		}
		require.Len(t, b.seen, 4)
		assert.Equal(t, []int{4, 1, 1, 3}, []int{len(b.seen[0]), len(b.seen[1]), len(b.seen[2]), len(b.seen[3])})
	})
}

func TestBatchesNeedABatchHandler(t *testing.T) {
	_, err := engine.New(settingsOf(t, "worker: {batch: {}}"), engine.Options{Handler: gantry.HandlerFunc(work)})
	require.ErrorContains(t, err, "make it a gantry.BatchHandler")
}
