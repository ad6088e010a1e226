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
func (s *Scheduler[W]) rejoin() (job Job[W], slotIndex int, ok bool) {
	if s.closed == 0 {
		return job, 0, false
	}
	s.withTasks = slices.DeleteFunc(s.withTasks, func(seq uint64) bool {
		_, queued := s.queuedAnywhere(seq)
		return !queued
	})
	for _, seq := range s.withTasks {
		job, _ = s.queuedAnywhere(seq)
		for i := job.Task.Target * s.settings.Slots; i < (job.Task.Target+1)*s.settings.Slots; i++ {
			if closed := &s.slots[i]; closed.taskOf == seq || (closed.inherited && job.Task.Inherited) {
				s.closed--
				return job, i, true
			}
		}
	}
	return job, 0, false
}

func (s *Scheduler[W]) queuedAnywhere(seq uint64) (job Job[W], queued bool) {
	for lane := 0; lane < len(s.lanes) && !queued; lane++ {
		job, queued = s.Queued(lane, seq)
	}
	return job, queued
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
		if !s.slots[i].closedUntil.IsZero() && may(i) {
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
