package schedule

import (
	"time"

	"github.com/gantry/gantry/config"
)

// Move is a run going from a slot to a frozen job's place, or back. The places
// are numbered after the slots.
type Move struct{ From, To int }

// Freeze frees the slot of a job that should be frozen, if any should.
func (s *Scheduler[W]) Freeze(now time.Time) (move Move, ok bool) {
	// While a suspect runs, the urgent job may be one that cannot start.
	if s.settings.Preempt != config.PreemptFreeze || s.suspects > 0 {
		return move, false
	}
	s.pass(now)
	if move.From, ok = s.victim(func(*slot[W]) bool { return true }); !ok {
		return move, false
	}
	run := s.slots[move.From]
	s.count(&run, -1)
	s.setFree(move.From)
	run.frozen, run.frozenAt = true, s.now
	s.frozen++
	for move.To = s.realSlots(); move.To < len(s.slots) && s.slots[move.To].frozen; {
		move.To++
	}
	if move.To == len(s.slots) {
		s.slots = append(s.slots, slot[W]{})
	}
	s.slots[move.To] = run
	return move, true
}

// Thaw gives a free slot of its own target to a frozen job, unless a more urgent
// job is to have it. Call it before Start.
func (s *Scheduler[W]) Thaw(now time.Time) (move Move, ok bool) {
	if s.frozen > 0 {
		s.pass(now)
	}
	for i := s.realSlots(); i < len(s.slots); i++ {
		if run := &s.slots[i]; run.frozen && !run.leaving && s.mayThaw(now, run) && (!ok || run.job.before(&s.slots[move.From].job)) {
			move.From, ok = i, true
		}
	}
	if !ok {
		return move, false
	}
	run := s.slots[move.From]
	s.slots[move.From], run.frozen = slot[W]{}, false
	run.since, run.onShare = run.since.Add(s.now.Sub(run.frozenAt)), s.isOwed(run.job.Lane) && s.overtaken(run.job.Lane)
	s.frozen--
	move.To = s.targets[run.target].takeFree()
	s.slots[move.To] = run
	s.count(&run, +1)
	return move, true
}

func (s *Scheduler[W]) mayThaw(now time.Time, run *slot[W]) bool {
	t := &s.targets[run.target]
	othersCanStart := !s.halted && !s.paused && s.suspects == 0 && t.breaker.admits(now) && s.rate.admits(now)
	return len(t.free) > 0 && (!othersCanStart || !s.overtaken(run.job.Lane) || s.isOwed(run.job.Lane))
}

func (j *Job[W]) before(other *Job[W]) bool {
	return j.Lane < other.Lane || (j.Lane == other.Lane && j.Seq < other.Seq)
}
