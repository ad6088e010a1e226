package simulation

import (
	"slices"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/lifecycle"
	"github.com/gantry/gantry/ledger"
)

const (
	// grace is how long a job may be in memory alone.
	grace = 250 * time.Millisecond
	// longestHold is how long a lane may keep a slot free for a job that may be on its way.
	longestHold = 2 * time.Second
	// wayToSlot is ample for a job to get from the broker or the ledger to the parser.
	wayToSlot = time.Second
)

func (w *world) checkStep() {
	if w.steps > 100_000+w.plan.jobs*2000 {
		w.fail(bookkeeping, "the schedule does not end")
	}
	w.checkCopies()
	w.checkSlotMark()
	e := w.engine
	if e == nil || w.inFlight > 0 || e.stopping || w.now.Before(w.faults.disturbedUntil) || e.supervisor.machine.Trouble() != nil {
		return
	}
	// Nothing is on its way, so all stays as it is until the next appointment.
	until := w.now.Add(1000 * day)
	if len(w.agenda) > 0 {
		until = epoch.Add(w.agenda[0].at)
	}
	if until.After(w.now) {
		e.checkIdleSlots(until)
		e.checkRecorded(until)
		e.checkOrders()
		e.checkCounts()
		e.checkDeliveries(until)
		e.parser.checkFrozen()
	}
}

// waiting reports whether a job has yet to run, and the engine can get at it.
func (j *job) waiting() bool {
	reachable := j.row != nil || j.ready > 0 || !j.here.receivedAt.IsZero()
	return reachable && !j.recorded().WorkOver() && !j.here.running && !j.here.succeeded && !j.damaged && j.terms.Err == nil
}

func (p *parser) freeAt(target int) int {
	free := p.plan.settings.Slots - p.scheduler.ClosedAt(target)
	for r := range p.allRuns {
		if r.target == target && !r.frozen {
			free--
		}
	}
	return free
}

// freeAndWell counts the free slots of the targets whose breaker is closed.
func (p *parser) freeAndWell() (free int) {
	for target := range p.workers {
		if !p.scheduler.BreakerOpen(target) {
			free += p.freeAt(target)
		}
	}
	return free
}

func (p *parser) runsSuspect() bool {
	return slices.ContainsFunc(p.runs, func(r *run) bool { return r != nil && r.offer.Suspect })
}

func (e *engine) checkIdleSlots(until time.Time) {
	p := e.parser
	// Other suspects wait for one that runs, and the lanes below wait for them.
	if p.runsSuspect() || p.freeAndWell() == 0 {
		return
	}
	held := slices.Index(p.gate.Holding, true)
	for _, j := range e.jobs {
		if !j.waiting() || !j.notBefore.Before(until) || e.hasJoined(j, until) || p.isCrowdedOut(j) {
			continue
		}
		if held < 0 || (held >= j.lane() && j.terms.Key == "" && j.row != nil) || until.Sub(e.now) > longestHold {
			e.fail(urgentFirst, "%s is due at %s, and a slot stays free until %s", j.id, when(j.notBefore), when(until))
		}
		e.reach("a slot is held for a more urgent lane")
	}
}

// hasJoined reports whether a job waits for one with its key, which runs or will run again.
func (w *world) hasJoined(j *job, until time.Time) bool {
	return j.terms.Key != "" && slices.ContainsFunc(w.jobs, func(other *job) bool {
		resting := (other.here.started || other.recorded().Started) && other.waiting() && !other.notBefore.Before(until)
		return other.terms.Key == j.terms.Key && (other.here.running || resting)
	})
}

func (p *parser) checkUrgency(starting *job, lane int) {
	for _, other := range p.queued {
		if other.lane < lane {
			p.fail(urgentFirst, "%s starts ahead of %s, which the parser has", starting.id, p.bySeq[other.seq].id)
		}
	}
	calm := latest(p.faults.disturbedUntil, p.breakerSeen)
	for _, j := range p.jobs {
		if j != starting && j.waiting() && !p.isCrowdedOut(j) && j.lane() < lane && j.terms.Key == "" && p.now.Sub(latest(calm, j.notBefore, j.stirred)) > wayToSlot {
			p.fail(urgentFirst, "%s starts ahead of %s, which has long been due", starting.id, j.id)
		}
	}
}

func (e *engine) checkRecorded(until time.Time) {
	for _, j := range e.jobs {
		at := j.here.receivedAt
		if j.row != nil || at.IsZero() || j.quick() {
			continue
		}
		if j.here.lastDelivery || until.Sub(latest(at, e.faults.disturbedUntil)) > grace+10*e.plan.latency {
			e.fail(eitherCopy, "%s has been in memory since %s, and the ledger lacks it", j.id, when(at))
		}
	}
}

// checkOrders makes sure that the parser has heard what the ledger has.
func (e *engine) checkOrders() {
	for _, q := range e.parser.queued {
		j := e.parser.bySeq[q.seq]
		if j.recorded().Cancelling {
			e.fail(notRepeated, "%s is cancelled, and stays in the queue", j.id)
		}
		if j.row != nil && q.lane != j.lane() {
			e.fail(urgentFirst, "%s belongs in lane%d, and waits in lane%d", j.id, j.lane(), q.lane)
		}
		if expires := j.recorded().Expires; !j.recorded().Started && !j.here.worked && !expires.IsZero() && e.now.After(expires) {
			e.fail(bookkeeping, "%s has expired, and stays in the queue", j.id)
		}
	}
	for r := range e.parser.allRuns {
		if r.job.recorded().Cancelling && !r.cancelled {
			e.fail(notRepeated, "%s is cancelled, and its handler is not told", r.job.id)
		}
	}
}

// checkCounts compares each lane's figures with the ledger's, as amended by what memory holds.
func (e *engine) checkCounts() {
	machine := e.supervisor.machine
	var want [3]lifecycle.Counts
	for _, j := range e.jobs {
		record := j.recorded()
		state, lane := record.State, record.Lane
		if state == gantry.StateRunning {
			state = gantry.StateQueued // its engine has died, unless memory has it
		}
		if held, ok := machine.Held(ledger.Ref{Origin: j.origin, ID: j.id}); ok {
			state, lane = held.State, held.Lane
		} else if state == gantry.StateQueued && j.size > len(bodies)/4 && !j.here.receivedAt.IsZero() {
			e.reach("a due job is parked for want of room")
		}
		counts := &want[lane]
		switch state {
		case gantry.StateDelayed:
			counts.Delayed++
		case gantry.StateQueued:
			counts.Queued++
		case gantry.StateRunning:
			counts.Running++
		case gantry.StateRetrying:
			counts.Retrying++
		case gantry.StateDelivering:
			counts.Delivering++
		case gantry.StateDead:
			counts.Dead++
		case gantry.StateCancelled:
			counts.Cancelled++
		case gantry.StateExpired:
			counts.Expired++
		default:
			if state == gantry.StateDone || j.quick() {
				want[0].Done++
			}
		}
	}
	done := 0
	for lane := range e.plan.settings.Lanes {
		got := machine.Counts(lane)
		done, got.Done = done+got.Done, want[lane].Done // nothing records the lane of a quick job
		if got != want[lane] {
			e.fail(bookkeeping, "lane%d counts %+v, and has %+v", lane, got, want[lane])
		}
	}
	if done != want[0].Done {
		e.fail(bookkeeping, "the lanes count %d done jobs, and have %d", done, want[0].Done)
	}
}

func (s *supervisor) checkTurn(effects *lifecycle.Effects, wake time.Time) {
	if err := s.machine.Audit(); err != nil {
		s.fail(bookkeeping, "%v", err)
	}
	if s.machine.Trouble() != nil {
		s.faults.disturbedUntil = latest(s.faults.disturbedUntil, s.now.Add(time.Second)) // until it tries again
	}
	switch {
	case len(effects.Offers)+len(effects.Deliveries)+len(effects.Calls)+len(effects.Events)+len(effects.Replies) > 0:
		s.idleTurns = 0
	case effects.Query != nil || (effects.Commit != nil && s.machine.Trouble() == nil) || (!wake.IsZero() && !wake.After(s.now)):
		if s.idleTurns++; s.idleTurns > 20+4*s.plan.jobs {
			s.fail(bookkeeping, "the supervisor goes round in circles")
		}
	}
}

// checkEnd runs when nothing more will happen.
func (w *world) checkEnd() {
	e := w.engine
	for _, j := range w.jobs {
		record := j.recorded()
		switch {
		case j.row != nil && !record.State.Ended():
			w.fail(nothingLost, "%s stays %s for ever", j.id, record.State)
		case j.copies > 0:
			w.fail(nothingLost, "%s stays at the broker for ever", j.id)
		case !j.ended && !j.forsaken:
			w.fail(nothingLost, "%s has vanished", j.id)
		case len(record.Leases) > 0 || !record.Attend.IsZero():
			w.fail(bookkeeping, "the ledger keeps a lease or a chore of %s for ever", j.id)
		case record.State == gantry.StateDone:
			w.checkDone(j)
		}
	}
	for record := range e.supervisor.machine.AllHeld() {
		w.fail(bookkeeping, "%s stays in memory for ever", record.ID)
	}
	switch {
	case len(e.waiters) > 0:
		w.fail(bookkeeping, "%d requests are never answered", len(e.waiters))
	case !e.supervisor.machine.Settled() || e.supervisor.machine.Trouble() != nil:
		w.fail(bookkeeping, "the machine never comes to rest")
	case w.store.state.SlotsInUse+len(w.store.state.Watchers) > 0:
		w.fail(bookkeeping, "the ledger says for ever that the worker is in use")
	}
}
