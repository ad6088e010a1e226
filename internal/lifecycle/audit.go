package lifecycle

import (
	"fmt"
	"slices"

	"github.com/gantry/gantry"
)

// Audit works out afresh what the machine keeps as running totals and indexes,
// and reports a difference. It visits every job in memory, so it is for tests.
func (m *Machine) Audit() error {
	held, timers, leases := 0, 0, 0
	for i := range m.lanes {
		var (
			roles [roleCount]int
			bytes int
		)
		for _, job := range m.bySeq {
			if job.Lane == i {
				roles[job.charge.role]++
				bytes += job.charge.bytes
			}
		}
		l := &m.lanes[i]
		roles[gone] = l.roles[gone] // nothing reads it
		if roles != l.roles || bytes != l.bytes {
			return fmt.Errorf("lane %s counts the roles %v and %d bytes, and has %v and %d", l.Name, l.roles, l.bytes, roles, bytes)
		}
		if err := m.auditOutbox(i); err != nil {
			return err
		}
		held += len(l.jobs)
	}
	for _, job := range m.bySeq {
		if fault := m.faultOf(job); fault != "" {
			return fmt.Errorf("job %s, which is %s, %s", job.ID, job.State, fault)
		}
		if !job.wakeAt.IsZero() {
			timers++
		}
		for _, l := range job.leases {
			if !l.Calling() {
				leases++
			}
		}
	}
	if held != len(m.bySeq) || timers != m.timers.Len() || leases != m.leases.Planned() {
		return fmt.Errorf("%d jobs with %d timers and %d planned calls are indexed as %d, %d and %d",
			len(m.bySeq), timers, leases, held, m.timers.Len(), m.leases.Planned())
	}
	for key, c := range m.keys {
		if m.bySeq[c.leader.Seq] != c.leader || slices.ContainsFunc(c.followers, func(job *Job) bool { return m.bySeq[job.Seq] != job }) {
			return fmt.Errorf("a job that has left memory has a claim on the key %s", key)
		}
	}
	return nil
}

func (m *Machine) auditOutbox(lane int) error {
	l := &m.lanes[lane]
	var turns [sending + 1]int
	for _, job := range l.jobs {
		turns[job.turn]++
	}
	out := &l.outbox
	strays := slices.ContainsFunc(out.line, func(job *Job) bool { return job.turn != inLine || l.jobs[job.ID] != job })
	if strays || turns[inLine] != len(out.line) || turns[sending] != out.sending || out.sending > maxSending {
		return fmt.Errorf("lane %s counts %d jobs in line and %d deliveries, and has %d and %d", l.Name, len(out.line), out.sending, turns[inLine], turns[sending])
	}
	return nil
}

func (m *Machine) faultOf(job *Job) string {
	c := m.keys[job.Key]
	switch {
	case m.lanes[job.Origin].jobs[job.ID] != job:
		return "cannot be found by its id"
	case job.charge.role == gone:
		return "has no role"
	case job.Message != nil && job.charge.bytes != job.BodySize:
		return "is not charged for its body"
	case job.offered != (job.charge.role == offered || job.charge.role == excused):
		return "has a role that does not say whether the scheduler has it"
	case job.State == gantry.StateRunning && !job.offered:
		return "is not with the scheduler"
	case job.saving.changed && !job.saving.queued && !job.saving.deferred:
		return "has a change that nothing will save"
	case job.following != (c != nil && slices.Contains(c.followers, job)):
		return "is at odds with the claim on its key"
	case job.ahead != nil && (m.bySeq[job.ahead.Seq] != job.ahead || !slices.Contains(job.ahead.behind, job)):
		return "stands behind a job that will never let it go"
	case job.offered && job.Sequence != "" && (job.After != "" || m.lanes[job.Origin].holders[job.Sequence] != job):
		return "is offered out of turn"
	case job.turn != notInLine && job.charge.role != reporting:
		return "has a place in the outbox, and nothing to deliver"
	case job.turn == sending && job.saving.endPending:
		return "is being delivered, and the ledger does not know"
	case job.charge.role == reporting && job.turn == notInLine && !job.saving.endPending:
		return "waits for a delivery that nothing will make"
	case job.State == gantry.StateDelivering && !job.Delivery.Ending.Ended():
		return "has no end to deliver"
	case job.Task.Watched && job.State != gantry.StateRunning && !m.halted:
		return "watches a task without a slot"
	case !job.Task.Watched && !m.halted && slices.Contains(m.writer.usage.wanted.Watchers, job.Seq):
		return "would be given a slot that it has left"
	default:
		return ""
	}
}
