package actors

import (
	"context"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/lifecycle"
	"github.com/gantry/gantry/internal/schedule"
	"github.com/gantry/gantry/messages"
)

const (
	// watchInterval is how often the parser looks for stuck jobs, and asks a
	// remote worker whether it is idle while a slot is closed.
	watchInterval = time.Second
	stuckAfter    = 5 * time.Second
	probeTimeout  = 10 * time.Second
)

// parser runs jobs. Handlers get goroutines of their own, so it always answers.
type parser struct {
	process
	handler gantry.Handler
	// remote is the handler, if its work can outlive a call.
	remote    gantry.Remote
	scheduler *schedule.Scheduler[*messages.Work]

	runs     []*run
	starting []*run
	// hands pass runs to the goroutine of each slot that has been used.
	hands   []chan *run
	lastRun uint64
	steps   []messages.Step
	probing bool
	halted  bool
	drained chan<- struct{}
}

// admit makes the scheduler's lanes part of the parser's mailbox.
func (p *parser) admit(message messages.Message) bool {
	offer, ok := message.(*messages.Offer)
	if !ok {
		return false
	}
	for _, job := range offer.Jobs {
		p.scheduler.Offer(job)
	}
	if offer.Gate != nil {
		p.scheduler.Pause(offer.Gate.Paused)
		for lane, holding := range offer.Gate.Holding {
			p.scheduler.Expect(lane, holding)
		}
	}
	return true
}

// release lets work out of the mailbox only against a free slot.
func (p *parser) release() messages.Message {
	if job, slot, ok := p.scheduler.Start(time.Now()); ok {
		return &messages.Start{Job: job, Slot: slot}
	}
	if slot, ok := p.scheduler.Cancel(); ok {
		return &messages.Preempt{Slot: slot}
	}
	return nil
}

// abandon fails a job that cannot be started, which frees its slot.
func (p *parser) abandon(message messages.Message, cause error) {
	start, ok := message.(*messages.Start)
	if !ok {
		p.giveUp(message, cause)
		return
	}
	returned := &messages.Returned{Run: p.occupy(start).id, At: time.Now(), Resume: start.Job.Work.Resume, Error: cause.Error()}
	returned.Ending.Outcome = gantry.OutcomeRetry
	p.send(returned)
}

func (p *parser) receive(message messages.Message) {
	switch message := message.(type) {
	case *messages.Start:
		p.starting = append(p.starting, p.occupy(message))
	case *messages.Returned:
		if run := p.find(message.Run); run != nil {
			p.finish(run, message)
		}
	case *messages.Persist:
		p.steps = append(p.steps, messages.Step{At: time.Now(), Persist: &message.Persist})
	case *messages.Orders:
		for _, order := range message.Orders {
			p.obey(order)
		}
	case *messages.Release:
		opened := p.scheduler.Release(message.Slot)
		p.opened(opened)
		message.Reply <- len(opened) > 0
	case *messages.AtCheckpoint:
		message.Reply <- p.reasonToYield(message.Run)
	case *messages.Preempt:
		p.runs[message.Slot].cancel(gantry.ErrPreempted)
	case *messages.Abort:
		for _, run := range p.runs {
			if run != nil {
				run.cancel(gantry.ErrStopping)
			}
		}
	case *messages.Drain:
		p.scheduler.Halt()
		p.drained = message.Done
	case *messages.Probed:
		p.probing = false
		if message.Idle {
			p.opened(p.scheduler.WorkerIdle(message.At))
		}
	case *messages.Tick:
		p.watch(time.Now())
	case *messages.Flush:
		p.flush(time.Now())
	}
}

func (p *parser) find(id messages.RunID) *run {
	if run := p.runs[id.Slot]; run != nil && run.id == id {
		return run
	}
	return nil
}

func (p *parser) occupy(start *messages.Start) *run {
	p.lastRun++
	run := newRun(p, messages.RunID{Slot: start.Slot, Number: p.lastRun}, start.Job)
	p.runs[start.Slot] = run
	started := &messages.Started{Seq: start.Job.Seq, Slot: start.Slot}
	if p.remote != nil {
		run.marked = make(chan error, 1)
		started.Marked, started.SlotsInUse = run.marked, p.slotsInUse()
	}
	p.steps = append(p.steps, messages.Step{At: run.started, Started: started})
	return run
}

// slotsInUse leaves out work that would die with the engine.
func (p *parser) slotsInUse() int {
	if p.remote == nil {
		return p.scheduler.Closed()
	}
	return p.scheduler.Closed() + p.scheduler.Running()
}

func (p *parser) obey(order lifecycle.Order) {
	switch {
	case order.Verb == lifecycle.Move:
		p.scheduler.Move(order.Lane, order.Seq, order.To)
	case p.scheduler.Recall(order.Lane, order.Seq):
		p.steps = append(p.steps, messages.Step{At: time.Now(), Recalled: order.Seq})
	case order.Verb == lifecycle.Dismiss:
		// Hanging up on a worker that cannot say when it is idle would close the slot
		// for the whole cool-down, which is longer than waiting for its answer.
		http := p.group.settings.Worker.HTTP
		if slot, running := p.scheduler.Dismiss(order.Seq); running && (http == nil || http.Idle != nil) {
			p.runs[slot].cancel(gantry.ErrCancelled)
		}
	}
}

// closeSlots keeps clear of work that the last engine may have left at the worker.
func (p *parser) closeSlots(count int) {
	for _, slot := range p.scheduler.CloseSlots(time.Now(), count) {
		p.note(gantry.Event{
			Kind: gantry.SlotClosed, Slot: slot + 1, Due: p.scheduler.ClosedUntil(slot),
			Error: "the worker was in use when the last engine ended",
		})
	}
}

func (p *parser) reasonToYield(id messages.RunID) error {
	switch {
	case p.find(id) == nil:
		return errRunOver
	case !p.scheduler.Checkpoint(id.Slot):
		return nil
	case p.halted || p.drained != nil:
		return gantry.ErrStopping
	default:
		return gantry.ErrPreempted
	}
}

func (p *parser) finish(run *run, returned *messages.Returned) {
	slot := run.id.Slot
	verdict := p.scheduler.Finish(returned.At, slot, returned.Ending)
	p.runs[slot] = nil
	verdict.Job.Work.Resume = returned.Resume
	p.steps = append(p.steps, messages.Step{At: returned.At, Finished: &messages.Finished{
		Refunds: verdict.Refunds,
		Run: lifecycle.Run{
			Seq: verdict.Job.Seq, Slot: slot, Outcome: verdict.Outcome, Error: returned.Error, Wait: returned.Ending.Wait,
			Requeued: verdict.Requeued, Took: returned.Took, Standing: verdict.Job.Record, Progress: returned.Progress, Tail: returned.Tail,
		},
	}})

	for _, refund := range verdict.Refunds {
		if job, ok := p.scheduler.Queued(refund.Lane, refund.Seq); ok {
			job.Work.Attempt = max(job.Work.Attempt-refund.Attempts, 1)
		}
	}
	if verdict.BreakerOpened {
		p.note(gantry.Event{Kind: gantry.BreakerOpened, Error: returned.Error})
	}
	if verdict.BreakerClosed {
		p.note(gantry.Event{Kind: gantry.BreakerClosed})
	}
	if returned.Misconfigured {
		p.note(gantry.Event{Kind: gantry.WorkerMisconfigured, Error: returned.Error})
	}
	if verdict.SlotClosed {
		p.note(gantry.Event{Kind: gantry.SlotClosed, Slot: slot + 1, Due: p.scheduler.ClosedUntil(slot), Error: returned.Error})
	}
}

func (p *parser) watch(now time.Time) {
	p.opened(p.scheduler.Tick(now))
	for slot, run := range p.runs {
		if run != nil && run.becameStuck(now) {
			p.note(gantry.Event{Kind: gantry.JobStuck, Lane: run.lane, JobID: run.jobID, State: gantry.StateRunning, Slot: slot + 1, Error: context.Cause(&run.ctx).Error()})
		}
	}
	if p.remote == nil || p.probing || p.halted || p.scheduler.Closed() == 0 {
		return
	}
	p.probing = true
	p.group.background.Go(func() {
		ctx, cancel := context.WithTimeout(p.group.calling, probeTimeout)
		defer cancel()
		probed := &messages.Probed{At: now}
		_ = protect(func() error { probed.Idle = p.remote.Idle(ctx); return nil }) // a probe that panics has not seen an idle worker
		p.send(probed)
	})
}

func (p *parser) opened(slots []int) {
	for _, slot := range slots {
		p.note(gantry.Event{Kind: gantry.SlotOpened, Slot: slot + 1})
	}
}

// note sends an event by way of the supervisor, which keeps it in order with
// the events of the jobs.
func (p *parser) note(event gantry.Event) {
	event.Time = time.Now()
	p.steps = append(p.steps, messages.Step{Event: &event})
}

func (p *parser) flush(now time.Time) {
	halting := p.drained != nil && !p.halted
	if len(p.steps) > 0 || halting {
		p.halted = p.halted || halting
		p.group.supervisor.send(&messages.Report{Steps: p.steps, SlotsInUse: p.slotsInUse(), Halted: halting})
		p.steps = make([]messages.Step, 0, min(len(p.steps), 256))
	}
	if p.drained != nil && p.scheduler.Running() == 0 {
		close(p.drained)
		p.drained = nil
	}
	p.wakeAt(p.scheduler.Wake(now))
	if p.scheduler.Running()+p.scheduler.Closed() > 0 {
		p.wakeAt(now.Add(watchInterval))
	}
	// Last, since Go runs the goroutine that it woke last first: a job then starts without
	// waiting for the supervisor's turn, or for another core to wake.
	for _, run := range p.starting {
		p.hand(run)
	}
	clear(p.starting)
	p.starting = p.starting[:0]
}
