package actors

import (
	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/lifecycle"
	"github.com/gantry/gantry/internal/schedule"
	"github.com/gantry/gantry/messages"
)

// finish frees the slot of a run that has returned.
func (p *parser) finish(run *run, returned *messages.Returned) {
	if len(run.riders) == 0 {
		p.follow(run, returned, new(p.scheduler.Finish(returned.At, run.slot, returned.Ending)))
	} else {
		endings := make([]schedule.Ending, len(run.riders)+1)
		for i := range endings {
			endings[i] = returned.Of(i).Ending
		}
		for i, verdict := range p.scheduler.FinishBatch(returned.At, run.slot, endings, returned.Shared) {
			p.follow(run, returned.Of(i), &verdict)
		}
	}
	p.runs[run.slot] = nil
	if run.hand != nil {
		p.freeHands = append(p.freeHands, run.hand)
	}
}

// follow reports what has become of one job of a run.
func (p *parser) follow(run *run, returned *messages.Returned, verdict *schedule.Verdict[*messages.Work]) {
	lane := verdict.Job.Lane
	if p.group.settings.Lanes[lane].Order != "" && lane < len(p.bridges)-1 {
		p.lastBridge++
		p.bridges[lane] = p.lastBridge
		p.scheduler.Expect(lane, true)
	}
	verdict.Job.Work.Resume = returned.Resume
	p.steps = append(p.steps, messages.Step{At: returned.At, Finished: &messages.Finished{
		Refunds: verdict.Refunds, Bridge: p.bridges[lane],
		Run: lifecycle.Run{
			Seq: verdict.Job.Seq, Slot: run.id.Slot, Attached: returned.Ending.Attached, Outcome: verdict.Outcome, Error: returned.Error, Wait: returned.Ending.Wait,
			Requeued: verdict.Requeued, Split: verdict.Split, Took: returned.Took, Standing: verdict.Job.Record, Progress: returned.Progress, Tail: returned.Tail,
		},
	}})

	for _, refund := range verdict.Refunds {
		if job, ok := p.scheduler.Queued(refund.Lane, refund.Seq); ok {
			job.Work.Attempt = max(job.Work.Attempt-refund.Attempts, 1)
		}
	}
	if verdict.BreakerOpened {
		p.note(gantry.Event{Kind: gantry.BreakerOpened, Target: run.target, Error: returned.Error})
	}
	if verdict.BreakerClosed {
		p.note(gantry.Event{Kind: gantry.BreakerClosed, Target: run.target})
	}
	if returned.Misconfigured {
		p.note(gantry.Event{Kind: gantry.WorkerMisconfigured, Target: run.target, Error: returned.Error})
	}
	if verdict.SlotClosed {
		p.closed(run.slot, returned.Error)
	}
}
