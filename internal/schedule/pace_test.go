package schedule

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
)

// source is a tenant that always has jobs waiting in a lane.
type source struct {
	lane   int
	tenant string
	takes  time.Duration

	worked time.Duration
	starts []time.Time
}

// task is a job, with the work that it has left.
type task struct {
	*source
	left time.Duration
}

// playSteadily runs endless sources for ten hours, in steps of a second. Each
// step is a checkpoint, and lengths vary by half.
func playSteadily(t *testing.T, settings Settings, sources ...*source) {
	t.Helper()
	settings.Lanes = len(settings.Paces)
	s, now, random, seq := New[*task](settings), time.Unix(0, 0), rand.New(rand.NewPCG(1, 2)), uint64(0)
	offer := func(from *source) {
		seq++
		length := time.Duration(float64(from.takes) * (0.5 + random.Float64())).Round(time.Second)
		s.Offer(Job[*task]{Seq: seq, Lane: from.lane, Tenant: from.tenant, Work: &task{from, max(length, time.Second)}})
	}
	for range settings.Slots + 1 {
		for _, from := range sources {
			offer(from)
		}
	}
	for range 36_000 {
		for turn := 0; ; turn++ {
			require.Less(t, turn, 100, "the scheduler does not come to rest")
			if _, ok := s.Thaw(now); ok {
				continue
			}
			if job, _, ok := s.Start(now); ok {
				job.Work.starts = append(job.Work.starts, now)
			} else if _, ok := s.Freeze(now); !ok {
				break
			}
		}
		now = now.Add(time.Second)
		s.pass(now)
		for i := range settings.Slots {
			if running := s.slots[i].job.Work; running != nil {
				running.worked, running.left = running.worked+time.Second, running.left-time.Second
				if running.left == 0 {
					s.Finish(now, i, Ending{Outcome: gantry.OutcomeDone})
					offer(running.source)
				} else if settings.Preempt == config.PreemptYield && s.Checkpoint(i) {
					s.Finish(now, i, Ending{Interrupted: true})
				}
			}
		}
	}
}

func (s *source) shareOf(slots int) float64 { return s.worked.Hours() / 10 / float64(slots) }

func TestSharesHoldUnderASteadyUrgentLoad(t *testing.T) {
	for _, preempt := range []config.Preempt{config.PreemptNever, config.PreemptYield, config.PreemptFreeze} {
		for _, slots := range []int{1, 4} {
			for _, bulkTakes := range []time.Duration{2 * time.Second, 2 * time.Minute} {
				urgent, normal, bulk := &source{takes: 5 * time.Second}, &source{lane: 1, takes: 20 * time.Second}, &source{lane: 2, takes: bulkTakes}
				playSteadily(t, Settings{Slots: slots, Preempt: preempt, Paces: []Pace{{}, {Share: 0.3}, {Share: 0.1}}}, urgent, normal, bulk)
				assert.InDeltaSlice(t, []float64{0.6, 0.3, 0.1}, []float64{urgent.shareOf(slots), normal.shareOf(slots), bulk.shareOf(slots)}, 0.01,
					"%s, %d slots, %s", preempt, slots, bulkTakes)
			}
		}
	}
}

func TestTenantsGetTheSameTimeWhateverTheirJobsTake(t *testing.T) {
	for _, slots := range []int{1, 4} {
		tenants := []*source{{tenant: "quick", takes: 4 * time.Second}, {tenant: "slow", takes: 40 * time.Second}, {takes: 10 * time.Second}}
		playSteadily(t, Settings{Slots: slots, Paces: []Pace{{Fair: true}}}, tenants...)
		for _, tenant := range tenants {
			assert.InDelta(t, 1.0/3, tenant.shareOf(slots), 0.01, "%q on %d slots", tenant.tenant, slots)
		}
	}
}

func TestRates(t *testing.T) {
	for _, preempt := range []config.Preempt{config.PreemptNever, config.PreemptFreeze} {
		urgent, bulk := &source{takes: time.Second}, &source{lane: 1, takes: 10 * time.Second}
		playSteadily(t, Settings{Slots: 2, Preempt: preempt, Rate: config.Per(6, time.Minute), Paces: []Pace{{Rate: config.Per(2, time.Minute)}, {}}}, urgent, bulk)
		assert.Equal(t, []int{1200, 2400}, []int{len(urgent.starts), len(bulk.starts)}, "a lane at its rate leaves the rest to others")
		all := slices.SortedFunc(slices.Values(slices.Concat(urgent.starts, bulk.starts)), time.Time.Compare)
		for i := 1; i < len(all); i++ {
			require.GreaterOrEqual(t, all[i].Sub(all[i-1]), 10*time.Second)
		}
	}
}

func TestAHighRateSurvivesCoarseTimers(t *testing.T) {
	limit, starts := limiter{every: 100 * time.Microsecond}, 0
	for now := time.Unix(0, 0); now.Before(time.Unix(1, 0)); now = now.Add(time.Millisecond) {
		for ; limit.admits(now); starts++ {
			limit.take(now)
		}
	}
	assert.InDelta(t, 9995, starts, 5)
}

// fairLane is one slot, and jobs of a second.
type fairLane struct {
	*Scheduler[struct{}]
	now time.Time
	seq uint64
}

func newFairLane() *fairLane {
	return &fairLane{Scheduler: New[struct{}](Settings{Lanes: 1, Slots: 1, Paces: []Pace{{Fair: true}}}), now: time.Unix(0, 0)}
}

func (l *fairLane) offer(tenant string) {
	l.seq++
	l.Offer(Job[struct{}]{Seq: l.seq, Tenant: tenant})
}

func (l *fairLane) runOne() (tenant string) {
	job, slot, _ := l.Start(l.now)
	l.now = l.now.Add(time.Second)
	l.Finish(l.now, slot, Ending{Outcome: gantry.OutcomeDone})
	return job.Tenant
}

func TestASmallTenantNeitherWaitsForABacklogNorClaimsThePast(t *testing.T) {
	l := newFairLane()
	for range 5000 {
		l.offer("A")
	}
	for range 50 {
		for range 20 {
			l.runOne()
		}
		order := ""
		for range 5 {
			l.offer("b")
		}
		for range 12 {
			order += l.runOne()
		}
		require.Regexp(t, `^A{0,2}(bA){5}A*$`, order)
	}
}

func TestEndlessNewTenantsNeitherGrowMemoryNorStarveAnOldOne(t *testing.T) {
	l, served := newFairLane(), 0
	l.offer("old")
	for i := range 100_000 {
		for l.Waiting(0) < 10 {
			l.offer(fmt.Sprint(i, " ", l.seq))
		}
		if l.runOne() == "old" {
			served++
			l.offer("old")
		}
	}
	assert.InDelta(t, 100_000/10, served, 5000)
	assert.Less(t, len(l.lanes[0].fair.tenants), 100)
}
