package simulation

import (
	"slices"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/lifecycle"
	"github.com/gantry/gantry/internal/schedule"
	"github.com/gantry/gantry/ledger"
	"github.com/gantry/gantry/messages"
)

// parser drives the scheduler as the actor does.
type parser struct {
	mailbox
	scheduler *schedule.Scheduler[*messages.Work]
	runs      []*run
	steps     []messages.Step
	gate      messages.Gate
	// queued and bySeq are the world's own account of what it was offered.
	queued []queued
	bySeq  map[uint64]*job
	// breakerSeen is when every breaker was last seen open.
	breakerSeen      time.Time
	probing          [mostTargets]bool
	draining, halted bool
	drained          func()
}

type queued struct {
	seq  uint64
	lane int
}

func newParser(e *engine, slotsInUse int) *parser {
	settings := &e.plan.settings
	p := &parser{runs: make([]*run, settings.AllSlots()), bySeq: map[uint64]*job{}, gate: messages.Gate{Holding: make([]bool, len(settings.Lanes))}}
	p.scheduler = schedule.New[*messages.Work](schedule.Settings{
		Lanes: len(settings.Lanes), Targets: len(e.workers), Slots: settings.Slots, Preempt: settings.Preempt, Cooldown: settings.Worker.Cooldown(),
	})
	p.mailbox = mailbox{engine: e, tick: p.watch, flush: p.dispatch}
	if p.noteSlots(gantry.SlotClosed, p.scheduler.CloseSlots(e.now, slotsInUse)); slotsInUse > 0 {
		e.reach("slots begin closed")
	}
	return p
}

func (p *parser) admit(offer *messages.Offer) {
	for _, job := range offer.Jobs {
		j := p.byID[job.Work.Message.ID]
		if j.here.running || slices.ContainsFunc(p.queued, func(q queued) bool { return q.seq == job.Seq }) {
			p.fail(notRepeated, "%s is offered while the parser has it", j.id)
		}
		p.queued, p.bySeq[job.Seq] = append(p.queued, queued{job.Seq, job.Lane}), j
		p.intercept(&job)
		p.scheduler.Offer(job)
	}
	p.gate = *offer.Gate
	p.scheduler.Pause(p.gate.Paused)
	for lane, holding := range p.gate.Holding {
		p.scheduler.Expect(lane, holding)
	}
}

func (p *parser) dequeue(seq uint64) (lane int) {
	i := slices.IndexFunc(p.queued, func(q queued) bool { return q.seq == seq })
	lane = p.queued[i].lane
	p.queued = slices.Delete(p.queued, i, i+1)
	return lane
}

func (p *parser) obey(orders []lifecycle.Order) {
	for _, order := range orders {
		switch {
		case order.Verb == lifecycle.Move:
			p.scheduler.Move(order.Lane, order.Seq, order.To)
			if i := slices.IndexFunc(p.queued, func(q queued) bool { return q.seq == order.Seq }); i >= 0 {
				p.queued[i].lane = order.To
			}
			for r := range p.allRuns {
				if r.offer.Seq == order.Seq {
					p.reachIf(r.frozen, "a frozen job is moved")
					r.lane = order.To
				}
			}
		case p.scheduler.Recall(order.Lane, order.Seq):
			p.reach("a queued job is recalled")
			p.dequeue(order.Seq)
			p.bySeq[order.Seq].stirred = p.now
			p.steps = append(p.steps, messages.Step{At: p.now, Recalled: order.Seq})
		case order.Verb == lifecycle.Dismiss:
			if slot, running := p.scheduler.Dismiss(order.Seq); running {
				p.reach("a running job is dismissed")
				p.reachIf(p.runs[slot].frozen, "a frozen job is dismissed")
				p.runs[slot].cancel()
			}
		}
	}
}

func (p *parser) drain(drained func()) {
	p.scheduler.Halt()
	p.draining, p.drained = true, drained
}

func (p *parser) abort() {
	for r := range p.allRuns {
		r.cancel()
	}
}

func (p *parser) allRuns(yield func(*run) bool) {
	for _, r := range p.runs {
		if r != nil && !yield(r) {
			return
		}
	}
}

// anyWell reports whether a target other than the given one has its breaker closed.
func (p *parser) anyWell(but int) bool {
	for target := range p.workers {
		if target != but && !p.scheduler.BreakerOpen(target) {
			return true
		}
	}
	return false
}

func (p *parser) slotsInUse() int { return p.scheduler.MostInUse(p.plan.remote) }

// release does one thing that the scheduler asks for, and reports whether there was any.
func (p *parser) release() bool {
	if move, ok := p.scheduler.Thaw(p.now); ok {
		p.move(move).thaw()
	} else if job, slot, ok := p.scheduler.Start(p.now); ok {
		p.start(job, slot)
	} else if slot, ok := p.scheduler.Cancel(); ok {
		p.reach("a job is cancelled for an urgent one")
		p.runs[slot].cancel()
	} else if move, ok := p.scheduler.Freeze(p.now); ok {
		p.checkFreeze(p.runs[move.From])
		p.move(move).freeze()
	} else {
		return false
	}
	return true
}

func (p *parser) dispatch() {
	if !p.anyWell(-1) {
		p.breakerSeen = p.now
	}
	for released := 0; p.release(); released++ {
		if released > 4*len(p.runs) {
			p.fail(bookkeeping, "the parser goes round in circles")
		}
	}
	if halting := p.draining && !p.halted; len(p.steps) > 0 || halting {
		report := &messages.Report{Steps: p.steps, SlotsInUse: p.slotsInUse(), Halted: halting}
		p.steps, p.halted = nil, p.draining
		p.supervisor.post(func() { p.supervisor.follow(report) })
	}
	if p.drained != nil && p.scheduler.Running() == 0 {
		p.drained()
		p.drained = nil
	}
	p.wakeAt(p.scheduler.Wake(p.now))
	if p.scheduler.Closed() > 0 && p.plan.probed && !p.halted {
		// Less often than the actor, or hours of work would be mostly probes.
		p.wakeAt(p.now.Add(p.plan.longestStep/2 + 100*time.Millisecond))
	}
}

func (p *parser) start(offer messages.Job, slot int) {
	j := p.bySeq[offer.Seq]
	p.checkStart(j, p.dequeue(offer.Seq), slot, offer.Work)
	j.here.started, j.here.running = true, true
	r := newRun(p, j, offer, slot)
	p.runs[slot] = r
	started := &messages.Started{Seq: offer.Seq, Slot: slot}
	if p.plan.remote {
		started.Marked, started.SlotsInUse = r.await(r.marked), p.slotsInUse()
	} else {
		p.soon(p.alive(func() { r.marked(nil) }))
	}
	p.steps = append(p.steps, messages.Step{At: p.now, Started: started})
}

func (p *parser) finish(r *run, ending schedule.Ending, at time.Time, tail ledger.Chunk) {
	p.reachIf(r.frozen && !ending.Interrupted, "a job finishes while it is frozen")
	told := ending
	p.intercept(&told)
	verdict := p.scheduler.Finish(at, r.slot, told)
	p.runs[r.slot] = nil
	verdict.Job.Work.Resume = r.resume
	p.checkVerdict(r, ending, &verdict, at)
	if verdict.Requeued {
		p.queued = append(p.queued, queued{verdict.Job.Seq, verdict.Job.Lane})
	}
	p.steps = append(p.steps, messages.Step{At: at, Finished: &messages.Finished{Refunds: verdict.Refunds, Run: lifecycle.Run{
		Seq: verdict.Job.Seq, Slot: r.slot, Attached: ending.Attached, Outcome: verdict.Outcome, Wait: ending.Wait, Requeued: verdict.Requeued,
		Took: at.Sub(r.started), Standing: verdict.Job.Record, Tail: tail,
	}}})
	for _, refund := range verdict.Refunds {
		if job, ok := p.scheduler.Queued(refund.Lane, refund.Seq); ok {
			job.Work.Attempt = max(job.Work.Attempt-refund.Attempts, 1)
		}
	}
	if verdict.BreakerOpened {
		p.note(gantry.Event{Kind: gantry.BreakerOpened})
	}
	if verdict.BreakerClosed {
		p.note(gantry.Event{Kind: gantry.BreakerClosed})
	}
	if verdict.SlotClosed {
		p.noteSlots(gantry.SlotClosed, []int{r.slot})
	}
}

func (p *parser) watch() {
	p.noteSlots(gantry.SlotOpened, p.scheduler.Tick(p.now))
	for target := range p.workers {
		if p.plan.probed && !p.probing[target] && !p.halted && p.scheduler.ClosedAt(target) > 0 {
			p.probe(target)
		}
	}
}

func (p *parser) probe(target int) {
	p.probing[target] = true
	asked := p.now
	p.soon(func() {
		idle := p.workers[target].load(p.now) == 0
		answer := func() {
			if p.probing[target] = false; idle {
				p.noteSlots(gantry.SlotOpened, p.scheduler.WorkerIdle(target, asked))
			}
		}
		p.after(p.between(p.plan.longestStep/10, 2*p.plan.longestStep), func() { p.post(answer) })
	})
}

func (p *parser) noteSlots(kind gantry.EventKind, slots []int) {
	for _, slot := range slots {
		p.note(gantry.Event{Kind: kind, Slot: slot + 1})
	}
}

func (p *parser) note(event gantry.Event) { p.steps = append(p.steps, messages.Step{Event: &event}) }
