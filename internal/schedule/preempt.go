package schedule

import "github.com/gantry/gantry/config"

// maxCancels is how often one job is cancelled. After that it only yields, so
// that a stream of urgent jobs cannot keep it from ending.
const maxCancels = 3

// Checkpoint reports whether the job in a slot should step aside now.
//
// The choice is made here and not when the urgent job arrives, so that of
// several equal jobs the first to reach a checkpoint is the one that yields.
func (s *Scheduler[W]) Checkpoint(slotIndex int) (yield bool) {
	running := &s.slots[slotIndex]
	if running.leaving || running.frozen {
		// A frozen job has no slot to give up, but need not wait for one at a stop.
		running.leaving = running.leaving || s.halted
		return running.leaving
	}
	if !s.ShouldYield(slotIndex) {
		return false
	}
	running.leaving = true
	s.leaving++
	return true
}

// ShouldYield tells what Checkpoint would, without counting on the job to obey.
func (s *Scheduler[W]) ShouldYield(slotIndex int) bool {
	run := &s.slots[slotIndex]
	if run.leaving || s.halted || s.lanes[run.job.Lane].paused {
		return true
	}
	return s.settings.Preempt != config.PreemptNever && !run.onShare && s.unserved(run.job.Lane, run) > s.stayingBelow(run.job.Lane)
}

// Cancel picks a running job whose context should be cancelled, if any should.
func (s *Scheduler[W]) Cancel() (slotIndex int, ok bool) {
	if s.settings.Preempt != config.PreemptCancel {
		return 0, false
	}
	slotIndex, ok = s.victim(func(run *slot[W]) bool { return run.job.Record.cancels < maxCancels })
	if ok {
		s.slots[slotIndex].leaving = true
		s.slots[slotIndex].job.Record.cancels++
		s.leaving++
	}
	return slotIndex, ok
}

// victim picks, of the least urgent jobs that may make room, the one that has the least work to lose.
func (s *Scheduler[W]) victim(may func(*slot[W]) bool) (slotIndex int, ok bool) {
	for lane := len(s.lanes) - 1; lane > 0 && !ok && !s.halted && !s.paused; lane-- {
		if s.lanes[lane].running == 0 {
			continue
		}
		if s.unserved(lane, &slot[W]{}) <= 0 {
			break
		}
		for i := range s.realSlots() {
			run := &s.slots[i]
			// The slot of an unwell target would be of no use to an urgent job.
			fit := run.running && !run.leaving && !run.onShare && run.job.Lane == lane && !s.targets[run.target].breaker.open && may(run)
			if fit && (!ok || run.start > s.slots[slotIndex].start) {
				slotIndex, ok = i, true
			}
		}
	}
	return slotIndex, ok
}

// unserved counts the jobs or batches more urgent than lane that no slot is coming to, and that the run is in the way of.
func (s *Scheduler[W]) unserved(lane int, run *slot[W]) int {
	waiting := 0
	for i := 0; i < lane && s.rate.admits(s.now); i++ {
		if s.helps(run, i) {
			waiting += (s.lanes[i].startable(s.now) + s.batchSize() - 1) / s.batchSize()
		}
	}
	if s.rate.every > 0 {
		waiting = min(waiting, 1)
	}
	waiting -= s.leaving
	for i := range s.targets {
		// A free slot is of no use while no worker comes for it.
		if t := &s.targets[i]; !t.breaker.open && !s.settings.Take {
			waiting -= len(t.free)
		}
	}
	return waiting
}

// stayingBelow counts the running jobs that should yield before lane's do.
func (s *Scheduler[W]) stayingBelow(lane int) (count int) {
	for i := range s.realSlots() {
		if other := &s.slots[i]; other.running && !other.leaving && !other.onShare && other.job.Lane > lane &&
			(other.serves == nil || s.unserved(lane, other) > 0) {
			count++
		}
	}
	return count
}
