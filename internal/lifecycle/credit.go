package lifecycle

import (
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
)

const (
	// horizon is how much work a lane holds ahead: enough to cover a slow receive.
	horizon  = 100 * time.Millisecond
	maxAhead = 4096
	// maxSettling stops fetching when acknowledgements cannot keep up.
	maxSettling = 8192
	// byteBudget bounds the bodies that a lane holds, beyond one per slot.
	byteBudget = 32 << 20
)

// credit works out how many more messages a lane should fetch.
type credit struct {
	slots int
	// ahead is how many jobs to hold beyond those that could be running.
	ahead   int
	jobTime time.Duration
	// received counts all deliveries so far, and granted is the last limit on them.
	received, granted int64
	held, bytes       int
	bodySize          int
	// excused jobs hold no credit, so that a few bad ones cannot fill a lane.
	excused int
}

func newCredit(slots int) credit { return credit{slots: slots, ahead: slots} }

func (c *credit) hold(job *Job) {
	c.held++
	c.bytes += len(job.Message.Body)
	c.bodySize = max(len(job.Message.Body), c.bodySize-c.bodySize/8)
}

func (c *credit) drop(job *Job) {
	c.held--
	c.bytes -= len(job.Message.Body)
}

// measure shrinks the look-ahead at once and grows it by one job per success,
// so that a few quick jobs or failures do not fetch thousands of slow ones.
func (c *credit) measure(run Run) {
	switch {
	case run.Took > c.jobTime:
		c.jobTime += (run.Took - c.jobTime) / 2
	case run.Outcome == gantry.OutcomeDone:
		c.jobTime -= (c.jobTime - run.Took) / 8
	}
	if run.Outcome == gantry.OutcomeDone {
		c.ahead++
	}
	fits := int(min(int64(c.slots)*int64(horizon/max(c.jobTime, 1)), maxAhead))
	c.ahead = max(min(c.ahead, fits), c.slots)
}

// Credit returns how many deliveries a lane may have received in all, and
// whether that has changed enough since the last call to tell its fetcher.
func (m *Machine) Credit(laneIndex int) (limit int64, changed bool) {
	c, counts := &m.lanes[laneIndex].credit, m.lanes[laneIndex].counts
	active := counts.Queued + counts.Running - c.excused
	settling := c.held - counts.Queued - counts.Running - counts.Delayed - counts.Retrying

	fit := (byteBudget - c.bytes) / max(c.bodySize, 1)
	if c.excused == 0 {
		fit = max(fit, c.slots+1-active)
	}
	room := min(c.slots+c.ahead-active, fit)
	window := active + room
	room = min(room, maxSettling-settling)

	limit = c.received + int64(max(room, 0))
	// Steps of a whole batch keep receives full when jobs are quick.
	step := int64(min(max((window-c.slots)/2, 1), broker.MaxBatch))
	if limit-c.granted < step && c.granted-limit < step {
		return c.granted, false
	}
	c.granted = limit
	return limit, true
}
