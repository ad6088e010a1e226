package schedule

import (
	"slices"
	"time"

	"github.com/gantry/gantry"
)

const (
	// streakLimit different jobs that fail in a row put the blame on the worker.
	streakLimit      = 5
	firstProbeWait   = 100 * time.Millisecond
	longestProbeWait = 10 * time.Second
)

// breaker tells an unwell worker from a bad job, so that neither an outage
// dead-letters good jobs nor one bad job blocks its lane.
type breaker struct {
	open    bool
	probeAt time.Time
	// probe is the number of the run that is probing, or 0.
	probe  uint64
	rounds int
	// wantsAnother makes the next probe a job other than the most urgent.
	wantsAnother bool
	// sole is the one job that has failed since the breaker opened, while there is only one.
	sole Refund
	// askedUntil is how long the worker has asked to be left alone.
	askedUntil time.Time
	// lastSuccess is the number of the latest run that has succeeded.
	lastSuccess uint64
	// streak holds the attempts charged since the last success.
	streak []Refund
}

// trial is one finished run.
type trial struct {
	seq    uint64
	lane   int
	record *Record
	// start is this run's number, and latest that of the newest run.
	start, latest   uint64
	target          int
	alone, ownFault bool
	// hasRefuge is true if a well target has yet to fail the job.
	hasRefuge bool
	outcome   gantry.Outcome
	wait      time.Duration
}

func (b *breaker) admits(now time.Time) bool {
	return !b.open || (b.probe == 0 && !now.Before(b.probeAt))
}

func (b *breaker) started(run uint64) {
	if b.open {
		b.probe = run
	}
}

func (b *breaker) strikesOf(seq uint64) int {
	if i := b.find(seq); i >= 0 {
		return b.streak[i].Attempts
	}
	return 0
}

func (b *breaker) find(seq uint64) int {
	return slices.IndexFunc(b.streak, func(strike Refund) bool { return strike.Seq == seq })
}

func (b *breaker) succeeded(run uint64) {
	b.lastSuccess, b.streak = max(b.lastSuccess, run), b.streak[:0]
	// A job that began before the trouble proves nothing about the present.
	if b.probe == run {
		*b = breaker{lastSuccess: b.lastSuccess}
	}
}

// judge returns the outcome that counts: a failure becomes busy when the worker
// is to blame, and busy becomes retry when the job is.
func (b *breaker) judge(now time.Time, t trial) (gantry.Outcome, []Refund) {
	if t.outcome == gantry.OutcomeDone {
		b.succeeded(t.start)
	}
	probing := b.probe == t.start
	if probing {
		b.probe = 0
	}
	if t.ownFault || (t.outcome != gantry.OutcomeRetry && t.outcome != gantry.OutcomeBusy) {
		return t.outcome, nil
	}

	lastTry := t.record.lastTryAt(t.target)
	othersSucceeded := lastTry != 0 && b.lastSuccess > lastTry
	t.record.noteTry(t.target, t.latest)
	switch strike := b.find(t.seq); {
	// Beside other jobs, busy may only mean that the worker was full.
	case othersSucceeded && (t.outcome == gantry.OutcomeRetry || t.alone):
		t.record.guilty = true
		return gantry.OutcomeRetry, nil
	case t.outcome == gantry.OutcomeBusy || b.open:
	case t.record.guilty:
		return gantry.OutcomeRetry, nil
	case strike >= 0 && t.hasRefuge:
		// While the others are full, every try would come here.
	case strike >= 0:
		b.streak[strike].Attempts++
		return gantry.OutcomeRetry, nil
	case len(b.streak) < streakLimit-1:
		b.streak = append(b.streak, Refund{Seq: t.seq, Lane: t.lane, Attempts: 1})
		return gantry.OutcomeRetry, nil
	}

	refunds := b.streak
	if b.streak = nil; !b.open && len(refunds) == 0 {
		b.sole = Refund{Seq: t.seq, Lane: t.lane}
	} else if b.sole.Seq != t.seq {
		b.sole = Refund{}
	}
	if asked := now.Add(t.wait); t.wait > 0 && asked.After(b.askedUntil) {
		b.askedUntil = asked
	}
	b.postpone(now, probing, t.wait)
	return gantry.OutcomeBusy, refunds
}

// welcome spares a new job a long wait for the next probe, if one job's failures are all that speaks against the worker.
func (b *breaker) welcome(seq uint64, lane int) {
	if b.rounds > 2 && b.sole.Seq != 0 && b.sole.Seq != seq && lane <= b.sole.Lane {
		b.probeAt, b.wantsAnother = b.askedUntil, true
	}
}

// postpone opens the breaker, or sets the time of its next probe.
func (b *breaker) postpone(now time.Time, probing bool, asked time.Duration) {
	var wait time.Duration
	switch {
	case !b.open:
		b.open, wait = true, firstProbeWait
	case probing && !b.wantsAnother && b.rounds%3 == 0:
		// The other job goes straight after the most urgent one has failed, so
		// that a recovery is almost always found by the most urgent.
		b.wantsAnother = true
	case probing:
		b.wantsAnother = false
		b.rounds++
		wait = min(firstProbeWait<<min(b.rounds, 10), longestProbeWait)
	}
	if next := now.Add(max(wait, asked)); next.After(b.probeAt) {
		b.probeAt = next
	}
}
