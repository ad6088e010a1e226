package schedule

import "slices"

// Pause starts no jobs while paused is true. Running ones go on.
func (s *Scheduler[W]) Pause(paused bool) { s.paused = paused }

// Recall takes a job out of the queue, and reports whether it was there.
func (s *Scheduler[W]) Recall(lane int, seq uint64) bool {
	_, queued := s.dequeue(lane, seq)
	return queued
}

// Dismiss keeps a running job from returning to the queue, and gives its slot
// unless other jobs are running there.
func (s *Scheduler[W]) Dismiss(seq uint64) (slotIndex int, running bool) {
	if one := s.batched(seq); one != nil {
		one.dismissed = true
		return 0, false
	}
	if slotIndex = s.slotOf(seq); slotIndex < 0 {
		return 0, false
	}
	dismissed := &s.slots[slotIndex]
	if !dismissed.leaving && !dismissed.frozen {
		s.leaving++
	}
	dismissed.leaving, dismissed.dismissed = true, true
	return slotIndex, true
}

// Move puts a queued or running job into another lane.
func (s *Scheduler[W]) Move(lane int, seq uint64, to int) {
	if job, queued := s.dequeue(lane, seq); queued {
		job.Lane, job.Priority = to, 0
		s.Offer(job)
	} else if slotIndex := s.slotOf(seq); slotIndex >= 0 {
		moved := &s.slots[slotIndex]
		if moved.job.Priority = 0; moved.frozen {
			moved.job.Lane = to
			return
		}
		s.count(moved, -1)
		moved.job.Lane, moved.onShare = to, false
		s.count(moved, +1)
	} else if rider := s.batched(seq); rider != nil {
		rider.job.Lane, rider.job.Priority = to, 0
	}
}

func (s *Scheduler[W]) slotOf(seq uint64) int {
	return slices.IndexFunc(s.slots, func(taken slot[W]) bool { return taken.running && taken.job.Seq == seq })
}
