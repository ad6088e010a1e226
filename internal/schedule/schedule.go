// Package schedule decides which job runs next, in which slot, and which job
// makes room for it. It is a pure state machine: no clock, goroutine or I/O.
package schedule

import (
	"time"

	"github.com/google/btree"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
)

// Settings shape a [Scheduler].
type Settings struct {
	Lanes    int
	Slots    int
	Preempt  config.Preempt
	Cooldown time.Duration
}

// Job is a job that is due. W is whatever the caller needs to run it.
type Job[W any] struct {
	// Seq identifies the job, and gives its place in its lane: lowest first.
	Seq uint64
	// Lane 0 is the most urgent.
	Lane   int
	Record Record
	// Suspect jobs may kill the engine. They never run together, so that the
	// blame falls on the right one.
	Suspect bool
	Work    W
}

// Record is what the scheduler has learnt about a job. Hand it back when the
// job is offered again.
type Record struct {
	cancels int
	// lastTry is the number of the newest run when this job last failed.
	lastTry uint64
	// guilty is set once the job has failed on a worker that served others.
	guilty bool
}

// Scheduler holds the ready queue and the slots.
type Scheduler[W any] struct {
	settings Settings
	lanes    []lane[W]
	slots    []slot[W]
	free     []int
	breaker  breaker
	starts   uint64
	running  int
	// leaving counts the running jobs that were told to step aside.
	leaving        int
	suspects       int
	halted, paused bool
}

type lane[W any] struct {
	queue    *btree.BTreeG[Job[W]]
	running  int
	expected bool
}

type slot[W any] struct {
	job     Job[W]
	running bool
	leaving bool
	// dismissed keeps the job from going back into the queue.
	dismissed bool
	// start numbers the run; alone is true if no other was under way then.
	start       uint64
	alone       bool
	closedAt    time.Time
	closedUntil time.Time
}

// New returns a scheduler with every slot free.
func New[W any](settings Settings) *Scheduler[W] {
	s := &Scheduler[W]{settings: settings, lanes: make([]lane[W], settings.Lanes), slots: make([]slot[W], settings.Slots)}
	for i := range s.lanes {
		s.lanes[i].queue = btree.NewG(8, func(a, b Job[W]) bool { return a.Seq < b.Seq })
	}
	for i := settings.Slots - 1; i >= 0; i-- {
		s.free = append(s.free, i)
	}
	return s
}

// Offer queues a job.
func (s *Scheduler[W]) Offer(job Job[W]) { s.lanes[job.Lane].queue.ReplaceOrInsert(job) }

// Queued returns a job that waits for a slot.
func (s *Scheduler[W]) Queued(lane int, seq uint64) (Job[W], bool) {
	return s.lanes[lane].queue.Get(Job[W]{Seq: seq})
}

// Expect says whether jobs of a lane may be on their way from the broker.
// While they may, less urgent jobs do not start.
func (s *Scheduler[W]) Expect(lane int, expected bool) { s.lanes[lane].expected = expected }

// Halt starts no more jobs, and has running ones yield at their next checkpoint.
func (s *Scheduler[W]) Halt() { s.halted = true }

// Start gives a free slot to the job that should have it, if there are both.
func (s *Scheduler[W]) Start(now time.Time) (job Job[W], slotIndex int, ok bool) {
	if s.halted || s.paused || len(s.free) == 0 || !s.breaker.admits(now) {
		return job, 0, false
	}
	if job, ok = s.choose(); ok && job.Suspect && s.suspects > 0 {
		job, ok = s.firstUnsuspected(job.Lane)
	}
	if !ok {
		return job, 0, false
	}
	if job.Suspect {
		s.suspects++
	}
	s.lanes[job.Lane].queue.Delete(job)
	slotIndex, s.free = s.free[len(s.free)-1], s.free[:len(s.free)-1]
	s.starts++
	s.slots[slotIndex] = slot[W]{job: job, running: true, start: s.starts, alone: s.running == 0}
	s.running++
	s.lanes[job.Lane].running++
	s.breaker.started(s.starts)
	return job, slotIndex, true
}

func (s *Scheduler[W]) choose() (Job[W], bool) {
	if s.breaker.wantsAnother {
		if job, ok := leastTried(s.lanes); ok {
			return job, true
		}
	}
	for i := range s.lanes {
		if head, ok := s.lanes[i].queue.Min(); ok {
			if s.breaker.strikesOf(head.Seq) >= 2 {
				// Find out whether the worker is at fault before this job runs out of attempts.
				return leastTried(s.lanes[i : i+1])
			}
			return head, true
		}
		if s.lanes[i].expected {
			break
		}
	}
	return Job[W]{}, false
}

func (s *Scheduler[W]) firstUnsuspected(lane int) (first Job[W], found bool) {
	s.lanes[lane].queue.Ascend(func(job Job[W]) bool {
		first, found = job, !job.Suspect
		return !found
	})
	return first, found
}

// leastTried returns the most urgent job that has never failed, or else the
// one whose last failure is the oldest.
func leastTried[W any](lanes []lane[W]) (best Job[W], found bool) {
	for i := range lanes {
		lanes[i].queue.Ascend(func(job Job[W]) bool {
			if !found || job.Record.lastTry < best.Record.lastTry {
				best, found = job, true
			}
			return best.Record.lastTry != 0
		})
	}
	return best, found
}

// Ending is how a run ended, as its handler tells it.
type Ending struct {
	Outcome gantry.Outcome
	// Wait is the least time before the next probe, after a busy outcome.
	Wait time.Duration
	// Interrupted is true if the handler gave up because it was told to.
	Interrupted bool
	// Final makes any outcome a fail, without opening a slot that is unknown.
	Final bool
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

// Finish ends the run in a slot.
func (s *Scheduler[W]) Finish(now time.Time, slotIndex int, ending Ending) Verdict[W] {
	ended := s.slots[slotIndex]
	s.slots[slotIndex] = slot[W]{}
	s.running--
	s.lanes[ended.job.Lane].running--
	if ended.leaving {
		s.leaving--
	}
	if ended.job.Suspect {
		s.suspects--
	}

	verdict := Verdict[W]{Job: ended.job, Outcome: ending.Outcome, SlotClosed: ending.Outcome == gantry.OutcomeUnknown}
	if verdict.SlotClosed {
		s.close(now, slotIndex)
	} else {
		s.free = append(s.free, slotIndex)
	}
	if ending.Interrupted {
		verdict.Outcome = gantry.OutcomeYield
	}
	if ending.Final {
		verdict.Outcome = gantry.OutcomeFail
	}

	wasOpen := s.breaker.open
	verdict.Outcome, verdict.Refunds = s.breaker.judge(now, trial{
		seq: ended.job.Seq, lane: ended.job.Lane, record: &verdict.Job.Record, start: ended.start, latest: s.starts,
		alone: ended.alone && ended.start == s.starts, outcome: verdict.Outcome, wait: ending.Wait,
	})
	verdict.BreakerOpened, verdict.BreakerClosed = s.breaker.open && !wasOpen, wasOpen && !s.breaker.open
	verdict.Requeued = !ended.dismissed && (verdict.Outcome == gantry.OutcomeYield || verdict.Outcome == gantry.OutcomeBusy)
	if verdict.Requeued {
		s.Offer(verdict.Job)
	}
	return verdict
}

// Wake returns the next time at which Tick or Start could do something that
// they cannot do now, or the zero time.
func (s *Scheduler[W]) Wake(now time.Time) (wake time.Time) {
	if s.breaker.open && s.breaker.probeAt.After(now) {
		wake = s.breaker.probeAt
	}
	if s.Closed() == 0 {
		return wake
	}
	for i := range s.slots {
		if until := s.slots[i].closedUntil; !until.IsZero() && (wake.IsZero() || until.Before(wake)) {
			wake = until
		}
	}
	return wake
}

// Running counts the jobs in slots.
func (s *Scheduler[W]) Running() int { return s.running }

// Closed counts the slots that wait for the worker to be idle.
func (s *Scheduler[W]) Closed() int { return len(s.slots) - len(s.free) - s.running }

// ClosedUntil returns the end of a slot's cool-down, or the zero time.
func (s *Scheduler[W]) ClosedUntil(slotIndex int) time.Time { return s.slots[slotIndex].closedUntil }

// Waiting counts a lane's queued jobs.
func (s *Scheduler[W]) Waiting(lane int) int { return s.lanes[lane].queue.Len() }

// BreakerOpen reports whether only probing jobs start.
func (s *Scheduler[W]) BreakerOpen() bool { return s.breaker.open }
