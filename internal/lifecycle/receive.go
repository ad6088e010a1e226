package lifecycle

import (
	"slices"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/internal/lease"
)

// Received takes deliveries that were leased at the given time.
func (m *Machine) Received(now time.Time, lane int, leased time.Time, deliveries []broker.Delivery) {
	for i := range deliveries {
		m.receive(now, lane, leased, &deliveries[i])
	}
}

func (m *Machine) receive(now time.Time, laneIndex int, leased time.Time, delivery *broker.Delivery) {
	lane := &m.lanes[laneIndex]
	job, held := lane.jobs[delivery.ID]
	if held && slices.ContainsFunc(job.leases, func(l *lease.Lease[*Job]) bool { return l.Receipt.First == delivery.Receipt.First }) {
		return
	}
	lane.credit.received++
	if !held {
		m.lastSeq++
		job = &Job{Seq: m.lastSeq, Lane: laneIndex, Message: delivery.Message}
		job.State, job.buried = m.finished.lookup(laneIndex, delivery.ID)
		lane.jobs[delivery.ID], m.bySeq[job.Seq] = job, job
		lane.credit.hold(job)
	}
	job.leases = append(job.leases, m.leases.Add(now, job, laneIndex, delivery.Receipt, leased.Add(broker.MinLease)))

	switch {
	case job.State != "":
		m.emit(now, job, gantry.Event{Kind: gantry.JobJoined})
		m.settle(now, job)
	case delivery.Damage != nil:
		m.end(now, job, gantry.StateDead, gantry.Event{Kind: gantry.JobDead, Error: delivery.Damage.Error()})
	default:
		m.enqueue(now, job)
		m.emit(now, job, gantry.Event{Kind: gantry.JobReceived})
	}
}

func (m *Machine) enqueue(now time.Time, job *Job) {
	m.setState(job, gantry.StateQueued)
	if m.halted {
		m.settle(now, job)
		return
	}
	m.effects.Offers = append(m.effects.Offers, job)
}
