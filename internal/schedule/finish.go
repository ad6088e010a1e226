package schedule

import (
	"time"

	"github.com/gantry/gantry"
)

// Ending is how a run ended, as its handler tells it.
type Ending struct {
	Outcome gantry.Outcome
	// Wait is the least time before the next probe, after a busy outcome.
	Wait time.Duration
	// Interrupted is true if the handler gave up because it was told to.
	Interrupted bool
	// Final makes any outcome a fail, without opening a slot that is unknown.
	Final bool
	// Attached is true if the worker may still be computing the job's task.
	Attached bool
	// OwnFault is true if the outcome says nothing about the worker.
	OwnFault bool
}

// Verdict is what follows from an [Ending].
type Verdict[W any] struct {
	Job Job[W]
	// Outcome is the one that counts.
	Outcome gantry.Outcome
	// Requeued is true if the job is back in its place, after yield or busy.
	Requeued bool
	// Refunds lists earlier failures that have turned out to be the worker's.
	Refunds       []Refund
	BreakerOpened bool
	BreakerClosed bool
	SlotClosed    bool
}

// Refund gives a job attempts back.
type Refund struct {
	Seq      uint64
	Lane     int
	Attempts int
}

// Finish ends the run in a slot, or in a frozen job's place.
func (s *Scheduler[W]) Finish(now time.Time, slotIndex int, ending Ending) Verdict[W] {
	ended := s.slots[slotIndex]
	verdict := Verdict[W]{Job: ended.job, Outcome: ending.Outcome, SlotClosed: ending.Outcome == gantry.OutcomeUnknown || ending.Attached}
	s.vacate(now, slotIndex, ending, verdict.SlotClosed)
	if ending.Interrupted {
		verdict.Outcome = gantry.OutcomeYield
	}
	if ending.Final {
		verdict.Outcome = gantry.OutcomeFail
	}
	verdict.Job.Task = Task{Exists: ending.Attached, Target: ended.target}

	b := &s.targets[ended.target].breaker
	wasOpen, tried := b.open, s.trialOf(&ended, &verdict.Job.Record)
	tried.outcome, tried.wait, tried.ownFault = verdict.Outcome, ending.Wait, ending.OwnFault
	verdict.Outcome, verdict.Refunds = b.judge(now, tried)
	verdict.BreakerOpened, verdict.BreakerClosed = b.open && !wasOpen, wasOpen && !b.open
	verdict.Requeued = !ended.dismissed && (verdict.Outcome == gantry.OutcomeYield || verdict.Outcome == gantry.OutcomeBusy)
	if verdict.Requeued {
		s.Offer(verdict.Job)
	}
	return verdict
}

func (s *Scheduler[W]) vacate(now time.Time, slotIndex int, ending Ending, closes bool) {
	ended := s.slots[slotIndex]
	if ended.job.Suspect {
		s.suspects--
	}
	if ended.frozen {
		s.frozen--
		s.slots[slotIndex] = slot[W]{}
		return
	}
	s.count(&ended, -1)
	if !closes {
		s.setFree(slotIndex)
		return
	}
	s.close(now, slotIndex)
	// A job that was told to leave, or whose worker is unwell, would only keep others out.
	if ending.Attached && ending.Outcome == gantry.OutcomeUnknown && !ended.leaving {
		s.slots[slotIndex].taskOf = ended.job.Seq
	}
}

func (s *Scheduler[W]) trialOf(run *slot[W], record *Record) trial {
	return trial{
		seq: run.job.Seq, lane: run.job.Lane, record: record, start: run.start, latest: s.starts,
		target: run.target, targets: len(s.targets), alone: run.alone && run.start == s.targets[run.target].lastStart,
	}
}

// Advanced notes that a running job has got a part of its work done, which shows
// both the worker and the job to be well. It reports whether that closed the breaker.
func (s *Scheduler[W]) Advanced(now time.Time, slotIndex int) (breakerClosed bool) {
	run := &s.slots[slotIndex]
	run.job.Record.tries, run.job.Record.guilty = nil, false
	b, tried := &s.targets[run.target].breaker, s.trialOf(run, &run.job.Record)
	wasOpen := b.open
	tried.outcome = gantry.OutcomeDone
	b.judge(now, tried)
	return wasOpen && !b.open
}
