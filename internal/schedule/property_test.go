package schedule_test

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/schedule"
)

type plainJob = schedule.Job[struct{}]

// TestAgreesWithSortedList checks random runs against the obvious scheduler: a
// list sorted by lane and age.
func TestAgreesWithSortedList(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		settings := schedule.Settings{Lanes: 1 + random.IntN(5), Slots: 1 + random.IntN(4), Preempt: config.PreemptCancel}
		scheduler := schedule.New[struct{}](settings)
		var waiting []plainJob
		running, leaving := map[int]plainJob{}, map[int]bool{}

		for seq := range uint64(200) {
			if slots := slices.Sorted(maps.Keys(running)); len(slots) > 0 && random.IntN(2) == 0 {
				slot := slots[random.IntN(len(slots))]
				scheduler.Finish(time.Time{}, slot, schedule.Ending{Outcome: gantry.OutcomeDone, Interrupted: leaving[slot]})
				if leaving[slot] {
					waiting = append(waiting, running[slot])
				}
				delete(running, slot)
				delete(leaving, slot)
			} else {
				job := plainJob{Seq: seq, Lane: random.IntN(settings.Lanes)}
				scheduler.Offer(job)
				waiting = append(waiting, job)
			}
			slices.SortFunc(waiting, func(a, b plainJob) int { return cmp.Or(cmp.Compare(a.Lane, b.Lane), cmp.Compare(a.Seq, b.Seq)) })

			for len(running) < settings.Slots && len(waiting) > 0 {
				job, slot, ok := scheduler.Start(time.Time{})
				require.True(t, ok, "seed %d: a slot stays free", seed)
				require.Equal(t, waiting[0].Seq, job.Seq, "seed %d", seed)
				require.NotContains(t, running, slot, "seed %d", seed)
				running[slot], waiting = job, waiting[1:]
			}
			_, _, ok := scheduler.Start(time.Time{})
			require.False(t, ok, "seed %d: more jobs than slots", seed)

			for slot, ok := scheduler.Cancel(); ok; slot, ok = scheduler.Cancel() {
				require.Greater(t, len(waiting), len(leaving), "seed %d: more cancelled than waiting", seed)
				require.Less(t, waiting[len(leaving)].Lane, running[slot].Lane, "seed %d: cancelled for no more urgent job", seed)
				leaving[slot] = true
			}
		}
	}
}
