package lifecycle

import (
	"maps"
	"slices"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/lease"
)

// Answered takes the result of a broker call.
func (m *Machine) Answered(now time.Time, answer Answer) {
	job := answer.Lease.Owner
	switch fate := m.leases.Answer(now, answer); fate {
	case lease.Held:
		return
	case lease.Troubled:
		m.emit(now, job, gantry.Event{Kind: gantry.LeaseTrouble, Error: answer.Verb.String() + ": " + answer.Err.Error()})
	case lease.Buried:
		job.buried = true
	case lease.Lapsed, lease.Settled:
		// A job without a lease goes on, and the redelivery joins it.
		if fate == lease.Lapsed {
			m.emit(now, job, gantry.Event{Kind: gantry.LeaseLapsed, Error: answer.Verb.String() + ": " + answer.Err.Error()})
		}
		job.leases = slices.DeleteFunc(job.leases, func(l *lease.Lease[*Job]) bool { return l == answer.Lease })
	}
	m.settle(now, job)
}

// Halt gives back every job that is not running, now and from now on. Call it
// once the scheduler starts no more jobs.
func (m *Machine) Halt(now time.Time) {
	m.halted = true
	for _, seq := range slices.Sorted(maps.Keys(m.bySeq)) {
		m.settle(now, m.bySeq[seq])
	}
}

// settle aims a job's leases at what its state calls for.
func (m *Machine) settle(now time.Time, job *Job) {
	switch {
	case job.State.Ended() && len(job.leases) == 0:
		m.forget(job)
	case job.State == gantry.StateDead && !job.buried:
		// The other leases stay until the copy is made, so that it is made once.
		m.leases.Settle(now, job.leases[0], lease.Bury)
	case job.State.Ended():
		for _, l := range job.leases {
			m.leases.Settle(now, l, lease.Ack)
		}
	case m.halted && job.State != gantry.StateRunning:
		for _, l := range job.leases {
			m.leases.Release(now, l, job.Due)
		}
	}
}

func (m *Machine) forget(job *Job) {
	lane := &m.lanes[job.Lane]
	delete(lane.jobs, job.Message.ID)
	delete(m.bySeq, job.Seq)
	lane.credit.drop(job)
	m.finished.remember(job)
}
