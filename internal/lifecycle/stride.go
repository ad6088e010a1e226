package lifecycle

import "time"

// Quick jobs of a FIFO lane spend their time waiting for commits and broker calls.
// What is here makes those fewer. The order depends on none of it.
const (
	// cohortTime is about what a commit takes.
	cohortTime = 500 * time.Microsecond
	// ackPatience is long enough for a batch of quick jobs in one sequence.
	ackPatience = 50 * time.Millisecond
)

// cohort is the jobs of sequences that got their turn together. If they seem quick, the next
// commit waits briefly for them. Otherwise they would split into two that wait for each other's commits.
type cohort struct {
	until          time.Time
	size, returned int
	// quick is true if one of them has returned in time, and lastQuick if one of the cohort before did.
	quick, lastQuick bool
}

func (m *Machine) joinCohort(now time.Time, job *Job) {
	if c := m.writer.cohort; c == nil || c.returned == c.size || !now.Before(c.until) {
		m.writer.cohort = &cohort{until: now.Add(cohortTime), lastQuick: c != nil && c.quick}
	}
	job.cohort = m.writer.cohort
	job.cohort.size++
}

func (j *Job) leaveCohort(now time.Time) {
	if c := j.cohort; c != nil {
		c.returned++
		c.quick, j.cohort = c.quick || now.Before(c.until), nil
	}
}

func (c *cohort) isAwaited(now time.Time) bool {
	return c != nil && (c.quick || c.lastQuick) && c.returned < c.size && now.Before(c.until)
}

// Source is where a lane polls.
type Source struct {
	Lane int
	Name string
}

// cutBatch is a FIFO batch behind which more is likely to wait.
type cutBatch struct {
	from      Source
	unsettled int
	// held lists the jobs whose acknowledgement waits for company.
	held []*Job
}

// holdAck is for a job that is over. If another is behind it, their queue stays blocked anyway,
// so its acknowledgement can go in one call with that of the last.
func (m *Machine) holdAck(now time.Time, job *Job) {
	switch {
	case job.cut == nil || !job.ackBy.IsZero():
	case len(job.behind) > 0:
		job.ackBy, job.cut.held = now.Add(ackPatience), append(job.cut.held, job)
	default:
		held := job.cut.held
		job.ackBy, job.cut.held = now, nil
		for _, other := range held {
			if other.ackBy = now; m.bySeq[other.Seq] == other {
				m.advance(now, other)
			}
		}
	}
}

// noteSettled tells when the last message of a cut batch has stopped blocking its queue.
func (m *Machine) noteSettled(job *Job) {
	if job.cut == nil {
		return
	}
	if job.cut.unsettled--; job.cut.unsettled == 0 {
		m.effects.Unblocked = append(m.effects.Unblocked, job.cut.from)
	}
	job.cut = nil
}
