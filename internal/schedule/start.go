package schedule

import "time"

// Start gives a slot to the job that should have it, if there are both.
func (s *Scheduler[W]) Start(now time.Time) (job Job[W], slotIndex int, ok bool) {
	if s.halted || s.paused {
		return job, 0, false
	}
	if job, slotIndex, ok = s.rejoin(); ok {
		s.occupy(job, slotIndex)
		s.slots[slotIndex].rejoined = true
		return job, slotIndex, true
	}
	at := s.roomiest(now)
	if at < 0 {
		return job, 0, false
	}
	if job, ok = s.choose(at); ok && job.Suspect && s.suspects > 0 {
		job, ok = s.firstUnsuspected(job.Lane)
	}
	if !ok {
		return job, 0, false
	}
	t := &s.targets[s.fittest(&job, at)]
	slotIndex = t.takeFree()
	s.occupy(job, slotIndex)
	t.breaker.started(s.starts)
	return job, slotIndex, true
}

func (s *Scheduler[W]) occupy(job Job[W], slotIndex int) {
	if job.Suspect {
		s.suspects++
	}
	s.dequeue(job.Lane, job.Seq)
	s.disown(job.Seq)
	s.starts++
	at := s.TargetOf(slotIndex)
	s.slots[slotIndex] = slot[W]{job: job, target: at, running: true, start: s.starts, alone: s.targets[at].running == 0}
	s.targets[at].lastStart = s.starts
	s.count(&s.slots[slotIndex], +1)
}

// roomiest returns the well target with the most free slots, or else one that is
// due for a probe, or -1.
func (s *Scheduler[W]) roomiest(now time.Time) int {
	best, most := -1, -1
	for i := range s.targets {
		t := &s.targets[i]
		room := len(t.free)
		if room == 0 || !t.breaker.admits(now) {
			continue
		}
		if t.breaker.open {
			room = 0
		}
		if room > most {
			best, most = i, room
		}
	}
	return best
}

// fittest prefers the well target that has the job's task, unless it has just failed the job,
// and then one that has not, so that one broken target cannot use up its attempts.
func (s *Scheduler[W]) fittest(job *Job[W], best int) int {
	for i := range s.targets {
		switch t := &s.targets[i]; {
		case len(t.free) == 0 || t.breaker.open:
		case job.Task.Exists && job.Task.Target == i && t.breaker.strikesOf(job.Seq) == 0:
			return i
		case job.Record.lastTryAt(i) < job.Record.lastTryAt(best):
			best = i
		}
	}
	return best
}

func (s *Scheduler[W]) choose(target int) (Job[W], bool) {
	b := &s.targets[target].breaker
	if b.wantsAnother {
		if job, ok := leastTried(s.lanes, target); ok {
			return job, true
		}
	}
	for i := range s.lanes {
		if head, ok := s.lanes[i].queue.Min(); ok {
			if b.strikesOf(head.Seq) >= 2 {
				// Find out whether the worker is at fault before this job runs out of attempts.
				// After a lost call, the slot was closed while other lanes would have had their turn.
				if head.Record.lost {
					return leastTried(s.lanes[i:], target)
				}
				return leastTried(s.lanes[i:i+1], target)
			}
			return head, true
		}
		if s.lanes[i].expected {
			break
		}
	}
	return Job[W]{}, false
}

func (s *Scheduler[W]) firstUnsuspected(lane int) (first Job[W], found bool) {
	s.lanes[lane].queue.Ascend(func(job Job[W]) bool {
		first, found = job, !job.Suspect
		return !found
	})
	return first, found
}

// leastTried returns the most urgent job that has never failed, or else the
// one whose last failure is the oldest.
func leastTried[W any](lanes []lane[W], target int) (best Job[W], found bool) {
	for i := range lanes {
		lanes[i].queue.Ascend(func(job Job[W]) bool {
			if !found || job.Record.lastTryAt(target) < best.Record.lastTryAt(target) {
				best, found = job, true
			}
			return best.Record.lastTryAt(target) != 0
		})
	}
	return best, found
}
