package schedule

import (
	"cmp"
	"slices"
	"time"
)

// account is a lane's claim to its share of the worker's time.
type account struct {
	share float64
	// owed grows while the lane waits for others, and shrinks while it runs.
	owed time.Duration
	// waiting is as it was when time last passed.
	waiting bool
	// onShare counts its running jobs that went ahead of more urgent ones.
	onShare int
}

// pass brings the clock and the accounts up to date. Call it before any run starts or ends.
func (s *Scheduler[W]) pass(now time.Time) {
	elapsed := max(now.Sub(s.now), 0)
	s.now = s.now.Add(elapsed)
	if s.now.Before(now) { // the first time, which no duration spans
		s.now, elapsed = now, 0
	}
	for i := range s.lanes {
		l := &s.lanes[i]
		if l.share == 0 {
			continue
		}
		change := -float64(l.running)
		if l.waiting || l.running > 0 {
			change += l.share * float64(s.running)
		}
		if !l.waiting {
			change = min(change, 0) // time that it had no use for is no credit
		}
		// Time that no one else wanted is no debt.
		least := min(l.owed, 0)
		if l.owed += time.Duration(change * float64(elapsed)); l.onShare == 0 {
			l.owed = max(l.owed, least)
		}
		l.waiting = (l.startable(now) > 0 && s.hasWorker(i)) ||
			slices.ContainsFunc(s.slots[s.realSlots():], func(run slot[W]) bool { return run.frozen && run.job.Lane == i })
	}
}

// isOwed reports whether a lane has earned a job's time. It earns that first and
// runs afterwards, so that a short burst of urgent jobs is not interrupted.
func (s *Scheduler[W]) isOwed(lane int) bool {
	l := &s.lanes[lane]
	if l.share == 0 || !l.open(s.now) {
		return false
	}
	price := cmp.Or(l.typical, s.typical)
	return price > 0 && float64(l.owed) >= (1-l.share)*float64(price)*float64(l.onShare+1)
}

// owedLane returns a lane whose job should go ahead of more urgent ones, or -1.
func (s *Scheduler[W]) owedLane() int {
	for i := 1; i < len(s.lanes); i++ {
		if s.isOwed(i) && s.lanes[i].queue.Len() > 0 && s.overtaken(i) {
			return i
		}
	}
	return -1
}

// overtaken reports whether a more urgent lane wants a free slot.
func (s *Scheduler[W]) overtaken(below int) bool {
	for i := range below {
		if s.lanes[i].claims(s.now) {
			return true
		}
	}
	return false
}

// blend keeps a moving average of how long runs take.
func blend(typical, took time.Duration) time.Duration {
	if typical == 0 {
		return took
	}
	return typical + (took-typical)/4
}
