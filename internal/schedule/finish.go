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

// Counted returns the outcome that counts for the job.
func (e Ending) Counted() gantry.Outcome {
	switch {
	case e.Final:
		return gantry.OutcomeFail
	case e.Interrupted:
		return gantry.OutcomeYield
	default:
		return e.Outcome
	}
}

// Verdict is what follows from an [Ending].
type Verdict[W any] struct {
	Job Job[W]
	// Outcome is the one that counts.
	Outcome gantry.Outcome
	// Requeued is true if the job is back in its place, after yield or busy.
	Requeued bool
	// Split is true if the job has yielded because its batch failed as a whole.
	Split bool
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
	s.pass(now)
	ended := s.slots[slotIndex]
	s.charge(&ended)
	closed := s.vacate(now, slotIndex, ending)
	verdict := s.judge(now, &ended, ending)
	verdict.SlotClosed = closed
	return verdict
}

// judge decides what becomes of a job that has left its slot.
func (s *Scheduler[W]) judge(now time.Time, ended *slot[W], ending Ending) Verdict[W] {
	verdict := Verdict[W]{Job: ended.job, Outcome: ending.Counted()}
	if verdict.Job.Task.Inherited = false; ending.Attached {
		verdict.Job.Task = Task{Exists: true, Target: ended.target}
	}

	b := &s.targets[ended.target].breaker
	wasOpen := b.open
	// A lost call is a failure like any other, unless the job can go back to its task.
	lost := verdict.Outcome == gantry.OutcomeUnknown && !ending.Attached
	if verdict.Job.Record.lost = lost; lost {
		verdict.Outcome = gantry.OutcomeRetry
	}
	verdict.Outcome, verdict.Refunds = b.judge(now, trial{
		seq: ended.job.Seq, lane: ended.job.Lane, record: &verdict.Job.Record, start: ended.start, latest: s.starts, target: ended.target,
		alone: ended.alone && ended.start == s.targets[ended.target].lastStart, hasRefuge: s.hasRefuge(ended),
		outcome: verdict.Outcome, wait: ending.Wait, ownFault: ending.OwnFault,
	})
	if lost && verdict.Outcome == gantry.OutcomeRetry {
		verdict.Outcome = gantry.OutcomeUnknown
	}
	verdict.BreakerOpened, verdict.BreakerClosed = b.open && !wasOpen, wasOpen && !b.open
	verdict.Requeued = !ended.dismissed && (verdict.Outcome == gantry.OutcomeYield || verdict.Outcome == gantry.OutcomeBusy)
	if verdict.Requeued {
		s.Offer(verdict.Job)
	}
	return verdict
}

// charge notes how long a run has had the worker.
func (s *Scheduler[W]) charge(run *slot[W]) {
	until := s.now
	if run.frozen {
		until = run.frozenAt
	}
	took, l := until.Sub(run.since), &s.lanes[run.job.Lane]
	s.typical, l.typical = blend(s.typical, took), blend(l.typical, took)
	if run.tenant == nil {
		return
	}
	each := took / time.Duration(len(run.riders)+1)
	run.tenant.finish(run.guess, each)
	for _, rider := range run.riders {
		rider.tenant.finish(rider.guess, each)
	}
}

func (s *Scheduler[W]) vacate(now time.Time, slotIndex int, ending Ending) (closed bool) {
	ended := s.slots[slotIndex]
	if ended.job.Suspect {
		s.suspects--
	}
	if ended.frozen {
		s.frozen--
		s.slots[slotIndex] = slot[W]{}
		return false
	}
	s.count(&ended, -1)
	if ending.Outcome != gantry.OutcomeUnknown && !ending.Attached {
		s.setFree(slotIndex)
		return false
	}
	s.close(now, slotIndex)
	s.slots[slotIndex].bequeathed = ending.Attached && s.halted
	// A job that was told to leave, or whose worker is unwell, would only keep others out.
	if ending.Attached && ending.Outcome == gantry.OutcomeUnknown && !ended.leaving {
		s.slots[slotIndex].taskOf = ended.job.Seq
	}
	return true
}

func (s *Scheduler[W]) hasRefuge(run *slot[W]) bool {
	for i := range s.targets {
		if i != run.target && !s.targets[i].breaker.open && run.job.Record.lastTryAt(i) == 0 {
			return true
		}
	}
	return false
}

// Advanced notes that a running job has got a part of its work done, which shows
// both the worker and the job to be well. It reports whether that closed the breaker.
func (s *Scheduler[W]) Advanced(slotIndex int) (breakerClosed bool) {
	run := &s.slots[slotIndex]
	run.job.Record.tries, run.job.Record.guilty = nil, false
	b := &s.targets[run.target].breaker
	wasOpen := b.open
	b.succeeded(run.start)
	return wasOpen && !b.open
}
