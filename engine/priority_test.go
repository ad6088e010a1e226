package engine_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/gantrytest"
)

func TestPreemption(t *testing.T) {
	for _, c := range []struct {
		preempt            config.Preempt
		urgentWait, worked time.Duration
	}{
		{config.PreemptNever, 95 * time.Second, 2 * time.Minute},
		{config.PreemptYield, 5 * time.Second, 2 * time.Minute},
		{config.PreemptCancel, 0, 2*time.Minute + 5*time.Second},
	} {
		t.Run(string(c.preempt), func(t *testing.T) {
			gantrytest.Run(t, config.Config{Preempt: c.preempt}, gantry.HandlerFunc(pages), func(t *testing.T, kit *gantrytest.Kit) {
				first, second := kit.Submit("bulk", "2m"), kit.Submit("bulk", "2m")
				kit.Advance(25 * time.Second)
				require.Equal(t, c.urgentWait, kit.Await(kit.Submit("urgent", "10s")).Waited)

				bulk := kit.Await(first)
				require.Equal(t, 1, bulk.Attempts)
				require.Equal(t, c.worked, worked(bulk))
				require.False(t, kit.Await(second).Starts[0].Before(bulk.Events[len(bulk.Events)-1].Time), "the second bulk job overtook the first")
			})
		})
	}
}

func TestUrgentBacklogRunsBeforeAnyBulkJob(t *testing.T) {
	gantrytest.Run(t, config.Config{}, gantry.HandlerFunc(work), func(t *testing.T, kit *gantrytest.Kit) {
		kit.Submit("bulk", "1m")
		bulk := kit.Submit("bulk", "0s")
		for range 200 {
			kit.Submit("urgent", "0s")
		}
		kit.Await(bulk)
		var lanes []string
		for _, event := range kit.Events() {
			if event.Kind == gantry.JobStarted {
				lanes = append(lanes, event.Lane)
			}
		}
		require.Len(t, lanes, 202)
		require.NotContains(t, lanes[1:201], "bulk")
	})
}

func TestIdleUrgentLaneCostsNothing(t *testing.T) {
	gantrytest.Run(t, config.Config{}, gantry.HandlerFunc(work), func(t *testing.T, kit *gantrytest.Kit) {
		for range 50 {
			kit.Await(kit.Submit("urgent", "60ms"))
			require.Zero(t, kit.Await(kit.Submit("bulk", "100ms")).Waited)
		}
	})
}

func TestSlowJobsAreFetchedOneAhead(t *testing.T) {
	gantrytest.Run(t, config.Config{Slots: 2}, gantry.HandlerFunc(work), func(t *testing.T, kit *gantrytest.Kit) {
		kit.Await(kit.Submit("bulk", "2m"))
		for range 50 {
			kit.Submit("bulk", "2m")
		}
		kit.Advance(4 * time.Minute) // the polls that were open when the burst came may each bring two
		for range 5 {
			kit.Advance(3 * time.Minute)
			bulk := kit.Engine.Snapshot().Lanes[1]
			require.Equal(t, 2, bulk.Running)
			require.Equal(t, 2, bulk.Queued)
		}
	})
}

func TestEverySlotIsUsedAndNoMore(t *testing.T) {
	var mu sync.Mutex
	var running, peak int
	handler := gantry.HandlerFunc(func(ctx context.Context, job *gantry.Job) error {
		add := func(n int) {
			mu.Lock()
			defer mu.Unlock()
			running += n
			peak = max(peak, running)
		}
		add(1)
		defer add(-1)
		return pages(ctx, job)
	})
	settings := config.Config{Slots: 7, Preempt: config.PreemptCancel, Lanes: []config.Lane{{Name: "a"}, {Name: "b"}, {Name: "c"}}}
	gantrytest.Run(t, settings, handler, func(t *testing.T, kit *gantrytest.Kit) {
		var ids []string
		for i := range 90 {
			ids = append(ids, kit.Submit(settings.Lanes[2-i%3].Name, "30s"))
			kit.Advance(time.Second)
		}
		for _, id := range ids {
			require.Equal(t, gantry.StateDone, kit.Await(id).State)
		}
		require.Equal(t, 7, peak)
	})
}
