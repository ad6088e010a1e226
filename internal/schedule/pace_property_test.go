package schedule

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
)

// pacedWorld drives a scheduler with rates, shares, fairness and pauses through random events.
type pacedWorld struct {
	*Scheduler[struct{}]
	t      *testing.T
	seed   uint64
	random *rand.Rand
	clock  time.Time
	// laneOf holds the jobs that have not ended, and lastStart the time by lane.
	laneOf    map[uint64]int
	lastStart [3]time.Time
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func TestPacesLoseNoJobAndBreakNoLimit(t *testing.T) {
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		settings := Settings{
			Lanes: 3, Targets: 1 + random.IntN(2), Slots: 1 + random.IntN(3), Cooldown: time.Minute, Rate: pick[config.Rate](random, 0, 0, 1),
			Preempt: pick(random, config.PreemptNever, config.PreemptYield, config.PreemptCancel, config.PreemptFreeze),
		}
		for lane := range settings.Lanes {
			settings.Paces = append(settings.Paces, Pace{
				Rate: pick[config.Rate](random, 0, 0, 0.2), Share: config.Share(min(lane, 1)) * pick[config.Share](random, 0, 0.3), Fair: random.IntN(2) == 0,
			})
		}
		w := &pacedWorld{Scheduler: New[struct{}](settings), t: t, seed: seed, random: random, clock: time.Unix(0, 0), laneOf: map[uint64]int{}}
		for seq := range uint64(300) {
			w.disturb(seq + 1)
			w.dispatch()
		}
		w.drain()
	}
}

func (w *pacedWorld) disturb(seq uint64) {
	lane, slot, other := w.random.IntN(3), w.random.IntN(len(w.slots)), 1+w.random.Uint64N(seq)
	otherLane, known := w.laneOf[other]
	switch run, event := w.slots[slot], w.random.IntN(12); {
	case event < 3:
		w.laneOf[seq] = lane
		w.Offer(Job[struct{}]{Seq: seq, Lane: lane, Tenant: strconv.Itoa(w.random.IntN(4)), Suspect: w.random.IntN(30) == 0})
	case event < 7 && run.running:
		outcome := pick(w.random, gantry.OutcomeDone, gantry.OutcomeDone, gantry.OutcomeDone, gantry.OutcomeBusy, gantry.OutcomeRetry, gantry.OutcomeUnknown)
		w.finish(slot, Ending{Outcome: outcome, Interrupted: w.random.IntN(2) == 0 && w.Checkpoint(slot), Attached: !run.frozen && w.random.IntN(20) == 0})
	case event == 7 && known:
		w.Move(otherLane, other, lane)
		w.laneOf[other] = lane
	case event == 8 && known && w.Recall(otherLane, other):
		delete(w.laneOf, other)
	case event == 9:
		w.PauseLane(lane, w.random.IntN(4) == 0)
	default:
		w.clock = w.clock.Add(time.Duration(w.random.IntN(5000)) * time.Millisecond)
		w.Tick(w.clock)
	}
}

func (w *pacedWorld) finish(slot int, ending Ending) {
	if verdict := w.Finish(w.clock, slot, ending); !verdict.Requeued {
		delete(w.laneOf, verdict.Job.Seq)
	}
}

// dispatch does what the parser's mailbox does.
func (w *pacedWorld) dispatch() {
	for turn := 0; ; turn++ {
		require.Less(w.t, turn, 100, "seed %d: the scheduler does not come to rest", w.seed)
		if _, thawed := w.Thaw(w.clock); thawed {
			continue
		}
		if job, slot, started := w.Start(w.clock); started {
			if !w.Rejoined(slot) {
				w.checkStart(job)
			}
			continue
		}
		_, cancelled := w.Cancel()
		if _, frozen := w.Freeze(w.clock); !cancelled && !frozen {
			return
		}
	}
}

func (w *pacedWorld) checkStart(job Job[struct{}]) {
	require.False(w.t, w.LanePaused(job.Lane), "seed %d: a paused lane starts a job", w.seed)
	require.GreaterOrEqual(w.t, w.clock.Sub(w.lastStart[job.Lane]), w.settings.Paces[job.Lane].Rate.Interval(), "seed %d", w.seed)
	require.GreaterOrEqual(w.t, w.clock.Sub(slices.MaxFunc(w.lastStart[:], time.Time.Compare)), w.settings.Rate.Interval(), "seed %d", w.seed)
	w.lastStart[job.Lane] = w.clock
}

// drain moves the clock only to the times that the scheduler asks for.
func (w *pacedWorld) drain() {
	for lane := range w.lanes {
		w.PauseLane(lane, false)
	}
	for w.dispatch(); len(w.laneOf) > 0; w.dispatch() {
		if at := slices.IndexFunc(w.slots[:w.realSlots()], func(run slot[struct{}]) bool { return run.running }); at >= 0 {
			w.finish(at, Ending{Outcome: gantry.OutcomeDone})
		} else if at := slices.IndexFunc(w.slots, func(run slot[struct{}]) bool { return run.frozen && run.leaving }); at >= 0 {
			w.finish(at, Ending{Outcome: gantry.OutcomeDone})
		} else {
			wake := w.Wake(w.clock)
			require.False(w.t, wake.IsZero(), "seed %d: %d jobs wait for nothing", w.seed, len(w.laneOf))
			w.clock = wake
			w.Tick(wake)
		}
	}
	for _, l := range w.lanes {
		require.Zero(w.t, l.onShare, "seed %d", w.seed)
		if l.fair != nil {
			require.Len(w.t, l.fair.tenants, l.fair.resting.Len(), "seed %d: a tenant has jobs left", w.seed)
		}
	}
}
