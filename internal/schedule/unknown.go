package schedule

import (
	"slices"
	"time"
)

// closure is why a slot waits for its worker to be idle.
type closure struct {
	closedAt, closedUntil time.Time
	// taskOf is the job whose task the worker is computing, if that is known.
	taskOf uint64
	// inherited is true if the work is the last engine's.
	inherited bool
	// bequeathed is true if the next engine will give the slot back to the job that
	// has left it. It then stays closed, or that job would be given another's.
	bequeathed bool
}

// CloseSlots closes, at each target, slots whose work an earlier engine may have left running.
func (s *Scheduler[W]) CloseSlots(now time.Time, count int) (closed []int) {
	for i := range s.targets {
		for range min(count, len(s.targets[i].free)) {
			slotIndex := s.targets[i].takeFree()
			s.close(now, slotIndex)
			s.slots[slotIndex].inherited = true
			closed = append(closed, slotIndex)
		}
	}
	return closed
}

func (s *Scheduler[W]) close(now time.Time, slotIndex int) {
	s.slots[slotIndex] = slot[W]{closure: closure{closedAt: now, closedUntil: now.Add(s.settings.Cooldown)}}
	s.closed++
}

// rejoin finds a job whose own task keeps a slot closed. Watching that task adds
// no work, and is the surest way to learn when the slot is free.
func (s *Scheduler[W]) rejoin() (Job[W], int, bool) {
	for i := 0; s.closed > 0 && i < len(s.withTasks); i++ {
		job := &s.withTasks[i]
		slots, first := s.slotsOf(job.Task.Target)
		at := slices.IndexFunc(slots, func(closed slot[W]) bool { return closed.taskOf == job.Seq || (closed.inherited && job.Task.Inherited) })
		if at >= 0 && (!job.Suspect || s.suspects == 0) {
			s.closed--
			return *job, first + at, true
		}
	}
	return Job[W]{}, 0, false
}

// disown ends a job's right to a closed slot. Once it has run in another, its task may be a new one.
func (s *Scheduler[W]) disown(seq uint64) {
	for i := 0; s.closed > 0 && i < len(s.slots); i++ {
		if s.slots[i].taskOf == seq {
			s.slots[i].taskOf = 0
		}
	}
}

// Rejoined reports whether the job in a slot took it over while it was closed.
func (s *Scheduler[W]) Rejoined(slotIndex int) bool { return s.slots[slotIndex].rejoined }

// Release opens a closed slot on an operator's word.
func (s *Scheduler[W]) Release(slotIndex int) []int {
	return s.open(func(i int) bool { return i == slotIndex })
}

// WorkerIdle opens a target's slots that were closed when it was seen idle.
func (s *Scheduler[W]) WorkerIdle(target int, seen time.Time) []int {
	return s.open(func(i int) bool { return s.TargetOf(i) == target && !s.slots[i].closedAt.After(seen) })
}

// Tick opens the slots whose cool-down is over.
func (s *Scheduler[W]) Tick(now time.Time) []int {
	return s.open(func(i int) bool { return !s.slots[i].closedUntil.After(now) })
}

func (s *Scheduler[W]) open(may func(slotIndex int) bool) (opened []int) {
	for i := range s.slots {
		if closed := &s.slots[i]; !closed.closedUntil.IsZero() && !closed.bequeathed && may(i) {
			s.setFree(i)
			s.closed--
			opened = append(opened, i)
		}
	}
	return opened
}

// Closed counts the slots that wait for their worker to be idle.
func (s *Scheduler[W]) Closed() int { return s.closed }

// ClosedAt counts those of one target.
func (s *Scheduler[W]) ClosedAt(target int) int {
	return s.settings.Slots - len(s.targets[target].free) - s.targets[target].running
}

// ClosedUntil returns the end of a slot's cool-down, or the zero time.
func (s *Scheduler[W]) ClosedUntil(slotIndex int) time.Time { return s.slots[slotIndex].closedUntil }

// MostInUse counts the slots that are closed, and those that are running if
// running is true, at the target that has the most.
func (s *Scheduler[W]) MostInUse(running bool) (most int) {
	for i := range s.targets {
		inUse := s.ClosedAt(i)
		if running {
			inUse += s.targets[i].running
		}
		most = max(most, inUse)
	}
	return most
}
