package lifecycle

import (
	"math"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/schedule"
)

// jitterShare is the most by which a retry's wait is lengthened, so that jobs
// that failed together do not return together.
const jitterShare = 0.1

// Run is one finished run of a job.
type Run struct {
	Seq     uint64
	Slot    int
	Outcome gantry.Outcome
	Error   string
	// Wait is the length of a snooze.
	Wait       time.Duration
	Took       time.Duration
	Checkpoint []byte
	Record     schedule.Record
}

// Started notes that a queued job has got a slot.
func (m *Machine) Started(now time.Time, seq uint64, slot int) {
	job, ok := m.bySeq[seq]
	if !ok || job.State != gantry.StateQueued {
		return
	}
	m.setState(job, gantry.StateRunning)
	m.emit(now, job, gantry.Event{Kind: gantry.JobStarted, Attempt: job.Failures + 1, Slot: slot + 1})
}

// Finished acts on the outcome of a run.
func (m *Machine) Finished(now time.Time, run Run) {
	job, ok := m.bySeq[run.Seq]
	if !ok || job.State != gantry.StateRunning {
		return
	}
	lane := &m.lanes[job.Lane]
	lane.credit.measure(run)
	job.Checkpoint, job.Record = run.Checkpoint, run.Record
	event := gantry.Event{Attempt: job.Failures + 1, Slot: run.Slot + 1, Took: run.Took, Error: run.Error}

	switch run.Outcome {
	case gantry.OutcomeDone:
		event.Kind = gantry.JobDone
		m.end(now, job, gantry.StateDone, event)
	case gantry.OutcomeYield, gantry.OutcomeBusy:
		// The scheduler has put the job back by itself, so that none overtakes it.
		m.setState(job, gantry.StateQueued)
		event.Kind = gantry.JobPreempted
		if run.Outcome == gantry.OutcomeBusy {
			event.Kind = gantry.JobPostponed
			m.setExcused(job, true)
		}
		m.emit(now, job, event)
		m.settle(now, job)
	case gantry.OutcomeSnooze:
		event.Kind, event.Due, event.Error = gantry.JobSnoozed, now.Add(run.Wait), ""
		m.wait(now, job, gantry.StateDelayed, event)
	case gantry.OutcomeRetry, gantry.OutcomeUnknown, gantry.OutcomeFail:
		job.Failures++
		if run.Outcome == gantry.OutcomeFail || job.Failures >= lane.Retry.Attempts {
			event.Kind = gantry.JobDead
			m.end(now, job, gantry.StateDead, event)
			return
		}
		event.Kind, event.Due = gantry.JobRetrying, now.Add(m.backoff(lane.Retry, job.Failures))
		m.wait(now, job, gantry.StateRetrying, event)
	}
}

// Refund gives back attempts that an unwell worker cost a job.
func (m *Machine) Refund(refund schedule.Refund) {
	if job, ok := m.bySeq[refund.Seq]; ok && !job.State.Ended() {
		job.Failures = max(job.Failures-refund.Attempts, 0)
	}
}

func (m *Machine) backoff(retry config.Retry, failures int) time.Duration {
	wait := float64(retry.First) * math.Pow(retry.Factor, float64(failures-1)) * (1 + jitterShare*m.jitter.Float64())
	if wait >= float64(retry.Max) {
		return retry.Max
	}
	return time.Duration(wait)
}

func (m *Machine) wait(now time.Time, job *Job, state gantry.State, event gantry.Event) {
	m.setState(job, state)
	job.Due = event.Due
	m.waiting.ReplaceOrInsert(job)
	m.emit(now, job, event)
	m.settle(now, job)
}

func (m *Machine) end(now time.Time, job *Job, state gantry.State, event gantry.Event) {
	m.setState(job, state)
	m.emit(now, job, event)
	m.settle(now, job)
}
