package simulation

import (
	"slices"
	"time"

	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/schedule"
)

// freezer is a run's clock, which stands still while the job is frozen.
type freezer struct {
	frozen bool
	// next is what follows the work in hand, which ends at due, or has left to go while frozen.
	next func()
	due  time.Time
	left time.Duration
	// timers tells the present timer from those that were called off.
	timers int
}

// work does something after the job has been unfrozen for a time.
func (r *run) work(length time.Duration, next func()) {
	r.timers++
	r.next, r.due, r.left = next, r.now.Add(length), length
	timer := r.timers
	r.after(length, r.ongoing(func() {
		if r.timers == timer && !r.frozen {
			r.next = nil
			next()
		}
	}))
}

func (p *parser) move(move schedule.Move) *run {
	p.intercept(&move)
	if move.To == len(p.runs) {
		p.runs = append(p.runs, nil)
	}
	r := p.runs[move.From]
	if p.runs[move.To] != nil || p.scheduler.TargetOf(move.To) != r.target {
		p.fail(withinSlots, "%s is moved to a place that is taken, or to another target", r.job.id)
	}
	p.runs[move.From], p.runs[move.To], r.slot = nil, r, move.To
	return r
}

func (r *run) freeze() {
	r.log("%s is frozen", r.job.id)
	r.reach("a job is frozen")
	r.frozen, r.left = true, r.due.Sub(r.now)
	if !r.stepEnds.IsZero() {
		r.worker.attended--
	}
	// Frozen jobs are too few for chance to bring these about.
	switch meanwhile := r.between(r.plan.latency, r.plan.latency+r.plan.longestStep); r.rand.IntN(12) {
	case 0, 1:
		r.soon(r.ongoing(func() {
			if next := r.next; r.frozen && !r.stepEnds.IsZero() { // its process was about to exit
				r.next = nil
				next()
			}
		}))
	case 2, 3:
		r.after(meanwhile, r.alive(func() { r.operateOn(r.job) }))
	case 4:
		r.after(meanwhile, r.alive(r.stop))
	}
}

func (r *run) thaw() {
	r.log("%s is thawed", r.job.id)
	r.reachIf(r.parser.draining, "a job is thawed during a stop")
	r.frozen = false
	if !r.stepEnds.IsZero() {
		r.call(r.left)
	}
	if r.next != nil {
		r.work(r.left, r.next)
	}
}

// waitingAbove counts the queued jobs that are more urgent than a lane.
func (p *parser) waitingAbove(lane int) (waiting int) {
	for _, q := range p.queued {
		if q.lane < lane {
			waiting++
		}
	}
	return waiting
}

// isCrowdedOut allows for a job that was promoted while frozen: it holds credit
// and memory in its new lane, where it may keep a message at the broker.
func (p *parser) isCrowdedOut(j *job) bool {
	return j.here.receivedAt.IsZero() && slices.ContainsFunc(p.runs, func(r *run) bool {
		return r != nil && r.frozen && r.lane == j.lane() && r.lane != r.offer.Lane
	})
}

func (p *parser) checkFreeze(r *run) {
	if waiting, free := p.waitingAbove(r.lane), p.freeAndWell(); waiting <= free || p.draining || p.scheduler.BreakerOpen(r.target) {
		p.fail(urgentFirst, "%s is frozen for nothing: %d more urgent jobs wait, and %d slots are free", r.job.id, waiting, free)
	}
}

// checkFrozen makes sure that, at rest, the right jobs are frozen.
func (p *parser) checkFrozen() {
	if p.plan.settings.Preempt != config.PreemptFreeze {
		return
	}
	coming := p.freeAndWell()
	for r := range p.allRuns {
		if !r.frozen && (r.cancelled || r.yielding) {
			coming++
		}
	}
	for r := range p.allRuns {
		waiting, held := p.waitingAbove(r.lane), slices.Contains(p.gate.Holding[:r.lane], true)
		switch {
		case r.frozen && waiting == 0 && !held && p.freeAt(r.target) > 0:
			p.fail(urgentFirst, "%s stays frozen beside a free slot", r.job.id)
		case !r.frozen && waiting > coming && !r.cancelled && !r.yielding && !p.runsSuspect() && !p.scheduler.BreakerOpen(r.target):
			p.fail(urgentFirst, "%s runs on, and %d more urgent jobs wait", r.job.id, waiting)
		}
	}
}
