package lifecycle

import (
	"errors"
	"fmt"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/ledger"
)

// Why a command is refused.
var (
	ErrUnknownJob = errors.New("no such job")
	ErrWrongState = errors.New("wrong state")
)

// Command is an operator's wish for one job.
type Command struct {
	Verb CommandVerb
	ledger.Ref
	// To is the lane, for Promote.
	To int
	// Sent is set if the message is known to exist, so that Cancel can wait for it.
	Sent time.Time
	// Reply gets nil once the ledger has the change.
	Reply chan<- error
}

// CommandVerb is a kind of [Command].
type CommandVerb uint8

// The commands.
const (
	// Cancel ends a job, or removes a dead letter.
	Cancel CommandVerb = iota
	// Retry runs a waiting job now, and one that did not succeed afresh.
	Retry
	// Promote moves a job to another lane.
	Promote
)

// Command carries out a command, reading the job from the ledger if need be.
func (m *Machine) Command(now time.Time, command Command) {
	if trouble := m.writer.trouble; trouble != nil {
		m.reply(command.Reply, trouble)
		return
	}
	job := m.lanes[command.Origin].jobs[command.ID]
	if job == nil {
		job = m.newJob(now, command.Origin, command.ID)
		m.lookUp(job)
	}
	if job.lookup != nil {
		job.lookup.commands = append(job.lookup.commands, command)
	} else {
		m.obey(now, job, command)
	}
	m.advance(now, job)
}

func (m *Machine) obey(now time.Time, job *Job, command Command) {
	var err error
	job.Reopened = job.Reopened || (job.Sequence != "" && job.isOver())
	switch {
	case job.State == gantry.StateDone || (job.State == "" && m.finished.has(job.Origin, job.ID)):
		err = fmt.Errorf("%w: the job is done; submit it again to run it again", ErrWrongState)
	case job.State == "" && command.Sent.IsZero():
		err = ErrUnknownJob
	case job.State == "" && command.Verb != Cancel:
		err = fmt.Errorf("%w: the job is still in the broker's backlog; cancel it and submit it again", ErrWrongState)
	case command.Verb == Cancel:
		m.cancel(now, job, command.Sent)
	case command.Verb == Retry:
		err = m.retry(now, job)
	case job.WorkOver():
		err = fmt.Errorf("%w: the job is %s; retry it first", ErrWrongState, job.State)
	case job.Sequence != "":
		err = fmt.Errorf("%w: the job is in a FIFO lane, and keeps its place; cancel it and submit it to another lane", ErrWrongState)
	case job.Lane != command.To:
		m.move(now, job, command.To)
		if job.following {
			m.promoteLeader(now, job, m.keys[job.Key])
		}
	}
	if err != nil {
		m.reply(command.Reply, err)
		return
	}
	m.save(job)
	m.replyWhenSaved(job, command.Reply)
}

func (m *Machine) cancel(now time.Time, job *Job, sent time.Time) {
	switch {
	case job.offered:
		job.Cancelling = true
		m.order(job, Dismiss, 0)
	case job.turn == sending:
		job.Cancelling = true
	case job.State != gantry.StateCancelled && job.State != gantry.StateExpired:
		if job.State == "" {
			job.Sent = sent
		}
		m.end(now, job, gantry.StateCancelled, gantry.Event{Kind: gantry.JobCancelled})
	}
}

func (m *Machine) retry(now time.Time, job *Job) error {
	switch {
	case job.State == gantry.StateDelivering && job.Delivery.Ending == gantry.StateDone:
		job.Due = now
		m.record(now, job, gantry.Event{Kind: gantry.JobReplayed})
		return nil
	case job.turn == sending:
		return fmt.Errorf("%w: the job's end is being delivered; try again in a moment", ErrWrongState)
	case job.WorkOver() && job.Delivery.Worked && m.stillHasResult(now, job) && m.worker.Delivers(gantry.StateDone):
		// Only the delivery failed, so the work is not repeated.
		job.Delivery, job.Error, job.Buried = ledger.Delivery{Worked: true}, "", false
		m.beginDelivery(now, job, gantry.StateDone, gantry.Event{Kind: gantry.JobReplayed})
		return nil
	case job.State == gantry.StateDelayed || job.State == gantry.StateRetrying:
		job.Due = now
	case !job.WorkOver():
		return fmt.Errorf("%w: the job is %s already", ErrWrongState, job.State)
	case job.BodySize == 0:
		return fmt.Errorf("%w: the ledger does not have the job's message; submit it again", ErrWrongState)
	default:
		m.releaseKey(now, job)
		job.Detail = ledger.Detail{
			Replays: job.Replays + 1, Due: now, Tenant: job.Tenant, Sequence: job.Sequence, After: job.After, Priority: job.Priority,
			BodySize: job.BodySize, History: job.History,
		}
		job.Ended, job.Error, job.Joined, job.before, job.saving.endPending = time.Time{}, "", "", "", false
	}
	m.setState(job, gantry.StateQueued)
	m.chronicle(now, job, gantry.Event{Kind: gantry.JobReplayed})
	return nil
}

// stillHasResult is true for a job that joined another only while that one's result is sure to be kept.
func (m *Machine) stillHasResult(now time.Time, job *Job) bool {
	if job.Joined == "" {
		return job.HasResult()
	}
	earliestEnd := job.Sent.Add(-m.lanes[job.Origin].UniqueFor)
	return now.Before(earliestEnd.Add(m.keepResults))
}

func (m *Machine) move(now time.Time, job *Job, to int) {
	if job.offered {
		m.order(job, Move, to)
	}
	*m.lanes[job.Lane].counts.of(job.State)--
	*m.lanes[to].counts.of(job.State)++
	job.Lane = to
	// An offer that has not left yet goes to the new lane, where earlier orders would miss it.
	if job.offered && job.Cancelling {
		m.order(job, Dismiss, 0)
	} else if job.offered && job.recalled {
		m.order(job, Recall, 0)
	}
	m.chronicle(now, job, gantry.Event{Kind: gantry.JobPromoted})
	m.save(job)
}
