package schedule

import "time"

// timerSlack is how late a start may be and still be made up for. Timers are too
// coarse to space the starts of a high rate one by one.
const timerSlack = 10 * time.Millisecond

// limiter spaces starts evenly. A burst would leave an urgent job to wait for a whole period.
type limiter struct {
	// every is 0 for no limit.
	every time.Duration
	next  time.Time
}

func (l *limiter) admits(now time.Time) bool { return l.every == 0 || !now.Before(l.next) }

func (l *limiter) take(now time.Time) {
	if l.every == 0 {
		return
	}
	if l.every >= timerSlack || now.Sub(l.next) > timerSlack {
		l.next = now
	}
	l.next = l.next.Add(l.every)
}

// open reports whether a job of the lane may start now.
func (l *lane[W]) open(now time.Time) bool { return l.takers > 0 && !l.paused && l.rate.admits(now) }

// startable counts the lane's jobs that could start now, given slots and workers.
func (l *lane[W]) startable(now time.Time) int {
	switch {
	case l.paused || !l.rate.admits(now):
		return 0
	case l.rate.every > 0:
		return min(l.queue.Len(), 1)
	default:
		return l.queue.Len()
	}
}

// claims reports whether less urgent jobs must leave a free slot to the lane.
func (l *lane[W]) claims(now time.Time) bool { return l.open(now) && (l.expected || l.queue.Len() > 0) }

// PauseLane starts no jobs of a lane while paused is true, and has its running
// ones step aside at their next checkpoint.
func (s *Scheduler[W]) PauseLane(lane int, paused bool) { s.lanes[lane].paused = paused }

// LanePaused reports whether a lane is paused.
func (s *Scheduler[W]) LanePaused(lane int) bool { return s.lanes[lane].paused }
