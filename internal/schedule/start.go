package schedule

import "time"

// Start gives a slot to the job that should have it, if there are both.
func (s *Scheduler[W]) Start(now time.Time) (job Job[W], slotIndex int, ok bool) {
	if s.pass(now); s.halted || s.paused {
		return job, 0, false
	}
	if job, slotIndex, ok = s.rejoin(); ok {
		s.occupy(job, slotIndex, false)
		s.slots[slotIndex].rejoined = true
		return job, slotIndex, true
	}
	at := s.roomiest(now)
	if at < 0 || !s.rate.admits(now) || (!s.targets[at].breaker.open && s.gathering()) {
		return job, 0, false
	}
	owed := -1
	if !s.targets[at].breaker.open {
		owed = s.owedLane()
	}
	if job, ok = s.choose(at, owed); ok && job.Suspect && s.suspects > 0 {
		job, ok = s.firstUnsuspected(job.Lane)
	}
	if !ok {
		return job, 0, false
	}
	t := &s.targets[s.fittest(&job, at)]
	slotIndex = t.takeFree()
	s.occupy(job, slotIndex, job.Lane == owed)
	if !t.breaker.open {
		s.board(&s.slots[slotIndex])
	}
	s.rate.take(now)
	s.lanes[job.Lane].rate.take(now)
	t.breaker.started(s.starts)
	return job, slotIndex, true
}

func (s *Scheduler[W]) occupy(job Job[W], slotIndex int, onShare bool) {
	if job.Suspect {
		s.suspects++
	}
	at := s.TargetOf(slotIndex)
	run := slot[W]{member: s.seat(job), target: at, running: true, alone: s.targets[at].running == 0, onShare: onShare, since: s.now}
	s.starts++
	run.start = s.starts
	s.slots[slotIndex] = run
	s.targets[at].lastStart = s.starts
	s.count(&s.slots[slotIndex], +1)
}

// seat takes a job out of the queue to run it.
func (s *Scheduler[W]) seat(job Job[W]) member[W] {
	seated := member[W]{job: job}
	if l := &s.lanes[job.Lane]; l.fair != nil {
		seated.tenant, seated.guess = l.fair.start(job.Tenant, l.typical/time.Duration(s.batchSize()))
	}
	s.dequeue(job.Lane, job.Seq)
	s.disown(job.Seq)
	return seated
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

func (s *Scheduler[W]) choose(target, owed int) (Job[W], bool) {
	if owed >= 0 {
		return s.lanes[owed].head()
	}
	b := &s.targets[target].breaker
	if b.wantsAnother {
		if job, ok := s.leastTried(s.lanes, target); ok {
			return job, true
		}
	}
	for i := range s.lanes {
		if !s.lanes[i].open(s.now) {
			continue
		}
		if head, ok := s.lanes[i].head(); ok {
			if b.strikesOf(head.Seq) >= 2 {
				// Find out whether the worker is at fault before this job runs out of attempts.
				// After a lost call, the slot was closed while other lanes would have had their turn.
				if head.Record.lost {
					return s.leastTried(s.lanes[i:], target)
				}
				return s.leastTried(s.lanes[i:i+1], target)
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
func (s *Scheduler[W]) leastTried(lanes []lane[W], target int) (best Job[W], found bool) {
	for i := range lanes {
		if !lanes[i].open(s.now) {
			continue
		}
		lanes[i].queue.Ascend(func(job Job[W]) bool {
			if !found || job.Record.lastTryAt(target) < best.Record.lastTryAt(target) {
				best, found = job, true
			}
			return best.Record.lastTryAt(target) != 0
		})
	}
	return best, found
}
