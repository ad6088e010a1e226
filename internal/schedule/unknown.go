package schedule

import "time"

// CloseSlots closes slots whose work an earlier engine may have left running.
func (s *Scheduler[W]) CloseSlots(now time.Time, count int) (closed []int) {
	for range min(count, len(s.free)) {
		slotIndex := s.free[len(s.free)-1]
		s.free = s.free[:len(s.free)-1]
		s.close(now, slotIndex)
		closed = append(closed, slotIndex)
	}
	return closed
}

func (s *Scheduler[W]) close(now time.Time, slotIndex int) {
	s.slots[slotIndex] = slot[W]{closedAt: now, closedUntil: now.Add(s.settings.Cooldown)}
}

// Release opens a closed slot on an operator's word.
func (s *Scheduler[W]) Release(slotIndex int) []int {
	return s.open(func(closed *slot[W]) bool { return closed == &s.slots[slotIndex] })
}

// WorkerIdle opens the slots that were closed when the worker was seen idle.
func (s *Scheduler[W]) WorkerIdle(seen time.Time) []int {
	return s.open(func(closed *slot[W]) bool { return !closed.closedAt.After(seen) })
}

// Tick opens the slots whose cool-down is over.
func (s *Scheduler[W]) Tick(now time.Time) []int {
	return s.open(func(closed *slot[W]) bool { return !closed.closedUntil.After(now) })
}

func (s *Scheduler[W]) open(may func(*slot[W]) bool) (opened []int) {
	for i := range s.slots {
		if !s.slots[i].closedUntil.IsZero() && may(&s.slots[i]) {
			s.slots[i] = slot[W]{}
			opened = append(opened, i)
		}
	}
	s.free = append(s.free, opened...)
	return opened
}
