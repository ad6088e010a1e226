package simulation

import (
	"errors"
	"slices"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/lifecycle"
	"github.com/gantry/gantry/internal/schedule"
	"github.com/gantry/gantry/ledger"
	"github.com/gantry/gantry/messages"
)

// worker is a target, where the work is counted.
type worker struct {
	attended int
	// orphans holds when each piece of work that nobody waits for will end.
	orphans   []time.Time
	successes int
	// Until sickUntil, every run ends with the symptom.
	sickUntil time.Time
	symptom   gantry.Outcome
}

func (k *worker) load(now time.Time) int {
	k.orphans = slices.DeleteFunc(k.orphans, func(end time.Time) bool { return !end.After(now) })
	return k.attended + len(k.orphans)
}

// run is one stay of a job in a slot: what the actors do around a handler, and the handler.
type run struct {
	*engine
	job                *job
	offer              messages.Job
	worker             *worker
	slot, lane, target int
	started            time.Time
	resume             messages.Resume
	pending            ledger.Chunk
	step               int
	// stepEnds is set while the worker computes.
	stepEnds                      time.Time
	cancelled, yielding, returned bool
	// probes is true if its target's breaker was open at its start.
	probes bool
	// attached is true while the worker may be computing its task.
	attached bool
	freezer
}

func newRun(p *parser, j *job, offer messages.Job, slot int) *run {
	r := &run{engine: p.engine, job: j, offer: offer, slot: slot, started: p.now, resume: offer.Work.Resume}
	r.step, r.pending.Start = stepOf(r.resume.Checkpoint), r.resume.OutputSize
	r.lane, r.target, r.attached = offer.Lane, p.scheduler.TargetOf(slot), p.scheduler.Rejoined(slot)
	r.worker, r.probes = &p.workers[r.target], p.scheduler.BreakerOpen(r.target) && !r.attached
	p.reachIf(r.attached && offer.Task.Inherited, "a job takes over a slot from the last engine")
	p.reachIf(r.attached && !offer.Task.Inherited, "a job takes over its slot after a time-out")
	return r
}

func stepOf(checkpoint []byte) int {
	if checkpoint == nil {
		return 0
	}
	return int(checkpoint[0])
}

func (r *run) await(then func(error)) chan<- error {
	return r.engine.await(func(err error) { r.soon(r.alive(func() { then(err) })) })
}

func (r *run) persist(persist lifecycle.Persist, then func(error)) {
	persist.Seq, persist.Reply = r.offer.Seq, r.await(then)
	r.parser.post(func() { r.parser.steps = append(r.parser.steps, messages.Step{At: r.now, Persist: &persist}) })
}

func (r *run) marked(err error) {
	if err == nil && r.offer.Work.Wary {
		r.persist(lifecycle.Persist{}, r.compute)
	} else {
		r.compute(err)
	}
}

// compute does the job's next step, unless there is a reason to step aside.
func (r *run) compute(reason error) {
	if reason != nil || r.cancelled {
		r.end(schedule.Ending{Outcome: gantry.OutcomeRetry, Interrupted: true})
		return
	}
	if r.frozen {
		r.work(0, func() { r.compute(nil) })
		return
	}
	length := r.between(r.plan.longestStep/20, r.plan.longestStep)
	next, strikes := r.nextMishap()
	switch {
	case next.ownFault:
		r.end(schedule.Ending{Outcome: next.outcome, OwnFault: true})
	case r.job.poisonous:
		r.call(length)
		r.work(min(length/2, r.between(time.Microsecond, time.Second)), r.kill)
	case r.plan.tasks:
		r.follow(length, next)
	case strikes:
		r.call(length)
		r.work(length/2, func() { r.suffer(next) })
	default:
		r.call(length)
		r.work(length, r.computed)
	}
}

func (r *run) nextMishap() (next mishap, strikes bool) {
	switch j := r.job; {
	case j.poisonous:
	case r.now.Before(r.worker.sickUntil):
		return mishap{outcome: r.worker.symptom}, true
	case len(j.mishaps) > 0 && (r.step == j.steps-1 || r.chance(0.3)):
		next, j.mishaps = j.mishaps[0], j.mishaps[1:]
		return next, true
	}
	return next, false
}

func (r *run) call(length time.Duration) {
	r.worker.attended++
	r.stepEnds = r.now.Add(length)
	r.checkLoad()
}

func (r *run) checkLoad() {
	if load := r.worker.load(r.now); load > r.plan.settings.Slots {
		r.fail(withinSlots, "with %s target %d has %d jobs for %d slots", r.job.id, r.target, load, r.plan.settings.Slots)
	}
}

func (r *run) ongoing(do func()) func() {
	return func() {
		if !r.over && !r.returned {
			do()
		}
	}
}

func (r *run) leaveWorker(computesOn bool) {
	if r.stepEnds.IsZero() {
		return
	}
	if !r.frozen {
		r.worker.attended--
	}
	if computesOn {
		r.reach("the worker computes on")
		r.worker.orphans = append(r.worker.orphans, r.stepEnds)
	}
	r.stepEnds = time.Time{}
}

func (r *run) kill() {
	if record := r.job.recorded(); record.State == gantry.StateRunning && (r.offer.Work.Wary || r.job.kills == 0) {
		r.job.kills++
	}
	r.crash(r.job.id + " has killed it")
}

func (r *run) suffer(m mishap) {
	if m.outcome == gantry.OutcomeUnknown && !r.plan.remote {
		m.outcome = gantry.OutcomeRetry
	}
	r.leaveWorker(m.outcome == gantry.OutcomeUnknown)
	if r.job.writes {
		r.pending.Data = append(r.pending.Data, "rubbish"...)
	}
	r.mayFlush(func() { r.end(schedule.Ending{Outcome: m.outcome, Wait: m.wait}) })
}

func (r *run) computed() {
	r.leaveWorker(false)
	r.pending.Data = append(r.pending.Data, r.job.piece(r.step)...)
	r.step++
	r.mayFlush(func() {
		if r.step == r.job.steps {
			r.end(schedule.Ending{Outcome: gantry.OutcomeDone})
		} else {
			r.checkpoint()
		}
	})
}

func (r *run) takePending() ledger.Chunk {
	chunk := r.pending
	r.pending = ledger.Chunk{Start: chunk.Start + int64(len(chunk.Data))}
	return chunk
}

// mayFlush sometimes commits output without a checkpoint, as a large result does.
func (r *run) mayFlush(then func()) {
	if len(r.pending.Data) == 0 || !r.chance(0.3) {
		then()
		return
	}
	var flushed func(error)
	flushed = func(err error) {
		switch {
		case err == nil:
			then()
		case errors.Is(err, gantry.ErrLedger) && !r.cancelled:
			r.after(500*time.Millisecond, r.alive(func() { r.persist(lifecycle.Persist{}, flushed) }))
		default:
			r.compute(err)
		}
	}
	r.persist(lifecycle.Persist{Output: r.takePending()}, flushed)
}

func (r *run) checkpoint() {
	chunk := r.takePending()
	r.resume = messages.Resume{Checkpoint: []byte{byte(r.step)}, OutputSize: r.pending.Start}
	r.persist(lifecycle.Persist{Output: chunk, Checkpoint: r.resume.Checkpoint}, func(err error) {
		if err == nil && stepOf(r.job.recorded().Checkpoint) != r.step {
			r.fail(nothingLost, "%s is told that its checkpoint is safe, and the ledger lacks it", r.job.id)
		}
		if err != nil || r.cancelled {
			r.compute(err)
			return
		}
		r.parser.post(func() {
			r.parser.advanced(r)
			if r.parser.scheduler.Checkpoint(r.slot) {
				r.reach("a job yields at a checkpoint")
				err, r.yielding = gantry.ErrPreempted, true
			}
			r.soon(r.alive(func() { r.compute(err) }))
		})
	})
}

// cancel is obeyed at once by most handlers, and by others after their step.
func (r *run) cancel() {
	if r.cancelled = true; !r.frozen && r.chance(0.2) {
		return
	}
	r.soon(r.ongoing(func() {
		if r.stepEnds.IsZero() && r.next == nil {
			return
		}
		ending := schedule.Ending{Outcome: gantry.OutcomeRetry, Interrupted: true}
		if r.leaveWorker(r.plan.remote); r.plan.remote {
			ending.Outcome = gantry.OutcomeUnknown
		}
		r.end(ending)
	}))
}

func (r *run) end(ending schedule.Ending) {
	r.log("handler: %s returns %s, interrupted %t", r.job.id, ending.Outcome, ending.Interrupted)
	r.returned, r.next, ending.Attached = true, nil, r.attached
	at := r.now
	r.parser.post(func() { r.parser.finish(r, ending, at, r.pending) })
}
