package lifecycle

import (
	"cmp"
	"slices"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/ledger"
)

const (
	// maxSending deliveries of a lane are under way at once.
	maxSending = 8

	firstRedelivery = 250 * time.Millisecond
	// The wait between tries grows to longestRedelivery, and by redeliveryPerJob for each
	// job that waits, so that a callback that is down gets some twenty calls a second at most.
	longestRedelivery = 10 * time.Second
	redeliveryPerJob  = 50 * time.Millisecond
)

// Delivery asks that a job's end be reported.
type Delivery struct {
	Record  ledger.Record
	Message broker.Message
}

// Delivered is how a [Delivery] went.
type Delivered struct {
	Seq uint64
	// Error is empty after a success.
	Error string
	// Final is true if no repeat can succeed.
	Final bool
}

// turn is a job's place in its lane's outbox.
type turn uint8

const (
	notInLine turn = iota
	inLine
	sending
)

// outbox holds the deliveries that are due, of the jobs that a lane received.
type outbox struct {
	line    []*Job
	sending int
}

// remove is for a job that was cancelled or retried, which must not wait behind a slow callback.
func (o *outbox) remove(job *Job) {
	job.turn, o.line = notInLine, slices.DeleteFunc(o.line, func(other *Job) bool { return other == job })
}

func (m *Machine) beginDelivery(now time.Time, job *Job, ending gantry.State, event gantry.Event) {
	job.before = job.State
	m.setState(job, gantry.StateDelivering)
	job.Delivery.Ending, job.Due, job.Ended = ending, now, time.Time{}
	m.chronicle(now, job, event)
	m.saveEnd(job)
}

// report puts a job in line once the ledger has its result, or parks it until its next try.
func (m *Machine) report(now time.Time, job *Job) (next role, wakeAt time.Time) {
	switch {
	case job.turn != notInLine, job.saving.endPending:
	case m.worker.Deliver == nil:
		m.conclude(now, job, job.Delivery.Ending, gantry.Event{Kind: gantry.JobUndelivered}) // the settings have changed
		return m.decide(now, job)
	case !m.mayDeliver(now, job):
		return m.wait(now, job)
	case m.lanes[job.Lane].isClogged() && len(job.behind) == 0:
		// Renewing leases brings jobs into memory whatever the length of the line.
		m.park(now, job)
		return parking, time.Time{}
	default:
		out := &m.lanes[job.Origin].outbox
		if len(out.line) >= maxSending {
			job.dropStoredMessage()
		}
		job.turn, out.line = inLine, append(out.line, job)
	}
	return reporting, time.Time{}
}

// mayDeliver lets a stopping engine make first tries only.
func (m *Machine) mayDeliver(now time.Time, job *Job) bool {
	return job.State == gantry.StateDelivering && !job.Due.After(now) && !job.saving.endPending && !m.closed && (!m.halted || job.Delivery.Failures == 0)
}

func (m *Machine) startDeliveries(now time.Time, out *outbox) {
	for len(out.line) > 0 {
		job := out.line[0]
		switch {
		case !m.mayDeliver(now, job):
			job.turn = notInLine
		case out.sending == maxSending:
			return
		case job.Message == nil && job.BodySize > 0:
			m.fetchMessage(job)
			m.recharge(job, job.charge.role)
			return
		default:
			job.turn = sending
			out.sending++
			message := cmp.Or(job.Message, &broker.Message{ID: job.ID})
			m.effects.Deliveries = append(m.effects.Deliveries, Delivery{Record: job.Record, Message: *message})
		}
		out.line[0], out.line = nil, out.line[1:]
		m.advance(now, job)
	}
}

// Delivered takes the result of a delivery.
func (m *Machine) Delivered(now time.Time, result Delivered) {
	job, ok := m.bySeq[result.Seq]
	if !ok || job.turn != sending {
		return
	}
	job.turn = notInLine
	m.lanes[job.Origin].outbox.sending--
	job.Delivery.Error = clip(result.Error, maxErrorLength)
	failed := gantry.Event{Kind: gantry.JobUndelivered, Error: job.Delivery.Error}

	switch ending := job.Delivery.Ending; {
	case result.Error == "":
		m.conclude(now, job, ending, gantry.Event{Kind: gantry.JobDelivered})
	case !result.Final:
		m.redeliver(now, job, failed)
	case ending != gantry.StateDone:
		m.conclude(now, job, ending, failed)
	case m.worker.Delivers(gantry.StateDead):
		job.Delivery.Failures = 0
		m.beginDelivery(now, job, gantry.StateDead, gantry.Event{Kind: gantry.JobDead, Error: result.Error})
	default:
		m.end(now, job, gantry.StateDead, gantry.Event{Kind: gantry.JobDead, Error: result.Error})
	}
	m.advance(now, job)
}

func (m *Machine) redeliver(now time.Time, job *Job, failed gantry.Event) {
	job.Delivery.Failures++
	longest := longestRedelivery + time.Duration(m.lanes[job.Lane].counts.Delivering)*redeliveryPerJob
	job.Due = now.Add(m.backoff(config.Retry{First: firstRedelivery, Factor: 2, Max: longest}, job.Delivery.Failures))
	failed.Due = job.Due
	// An outage of hours would push all else out of the history.
	if job.Delivery.Failures == 1 {
		m.record(now, job, failed)
	} else {
		m.announce(now, job, failed)
	}
	m.save(job)
}

// Reporting reports whether any delivery is under way or about to be.
func (m *Machine) Reporting() bool {
	for i := range m.lanes {
		if m.lanes[i].roles[reporting] > 0 {
			return true
		}
	}
	return false
}
