package lifecycle

import (
	"slices"
	"time"

	"github.com/gantry/gantry/config"
)

// A FIFO broker hands out a sequence's messages in order, and no more until those are settled.
// So the order to keep is that within one batch. Each job names, in After, the one before it,
// and has its turn once the ledger has that one's end. No crash can then put an earlier job
// after a later one. Every end is recorded, since RocketMQ delivers acknowledged messages
// again if an earlier one of their queue comes back.

// longestBridge bounds how long less urgent lanes wait for the job that follows one that has ended.
const longestBridge = 250 * time.Millisecond

// line is a job's place among the others of its sequence that are in memory.
type line struct {
	ahead  *Job
	behind []*Job
	// unplaced counts the later jobs of its batches that are being looked up.
	unplaced int
	// cut is set if its batch may have been cut short.
	cut    *cutBatch
	cohort *cohort
	// ackBy is set once it is over, and is the latest time for its acknowledgement.
	ackBy time.Time
}

// earlierInBatch lists, by sequence, the jobs that a batch has had so far.
type earlierInBatch map[string][]*Job

// add lists a job once, though a producer that repeats a send puts its id into the queue twice.
func (e *earlierInBatch) add(sequence string, job *Job) (earlier []*Job) {
	if sequence == "" {
		return nil
	}
	if *e == nil {
		*e = earlierInBatch{}
	}
	earlier = (*e)[sequence]
	if at := slices.Index(earlier, job); at >= 0 {
		return earlier[:at]
	}
	(*e)[sequence] = append(earlier, job)
	return earlier
}

// anyLookedUp reports whether the ledger has yet to say what became of one of the jobs.
func anyLookedUp(jobs []*Job) bool {
	return slices.ContainsFunc(jobs, func(job *Job) bool { return job.lookup != nil })
}

// awaitLookup keeps the jobs before an arrival in memory until it has its place behind them.
func (j *Job) awaitLookup(arrived arrival) {
	j.lookup.arrival = arrived
	for _, earlier := range arrived.earlier {
		earlier.unplaced++
	}
}

// placed undoes awaitLookup.
func (m *Machine) placed(now time.Time, arrived arrival) {
	for _, earlier := range arrived.earlier {
		if earlier.unplaced--; earlier.unplaced == 0 {
			m.advance(now, earlier)
		}
	}
}

// lastInLine returns the id of the job that a new one must wait for. It passes over
// those that have ended once, which may be copies of messages from an earlier batch.
func (m *Machine) lastInLine(earlier []*Job) string {
	var last *Job
	for _, job := range earlier {
		if job.isOver() || job.Reopened || job.Replays > 0 {
			continue
		}
		// One that was cancelled before it came has no place yet.
		if job.WorkOver() && job.After == "" && last != nil {
			job.After = last.ID
			m.saveChanges(last)
			m.save(job)
		}
		last = job
	}
	if last == nil {
		return ""
	}
	return last.ID
}

// isOver reports whether the job has ended, and no crash can undo that.
func (j *Job) isOver() bool { return j.lookup == nil && j.State.Ended() && !j.saving.endPending }

// takeTurn reports whether a job may go on. If not, it stands behind the one that it waits for.
func (m *Machine) takeTurn(now time.Time, job *Job) bool {
	lane := &m.lanes[job.Origin]
	for job.After != "" {
		ahead := lane.jobs[job.After]
		if ahead == nil {
			ahead = m.newJob(now, job.Origin, job.After)
			m.lookUp(ahead)
			m.recharge(ahead, arriving)
		}
		if !ahead.isOver() {
			job.standBehind(ahead)
			return false
		}
		// One that was cancelled, or has expired, may not have had its turn.
		job.After = ahead.After
		m.saveLater(now, job)
	}
	// A job that is replayed has lost its place, and still must not run beside another.
	if holder := lane.holders[job.Sequence]; holder != nil && holder != job {
		job.standBehind(holder)
		return false
	}
	job.standBehind(nil)
	lane.holders[job.Sequence] = job
	return true
}

func (j *Job) standBehind(ahead *Job) {
	if j.ahead == ahead {
		return
	}
	if j.ahead != nil {
		j.ahead.behind = slices.DeleteFunc(j.ahead.behind, func(other *Job) bool { return other == j })
	}
	if j.ahead = ahead; ahead != nil {
		ahead.behind = append(ahead.behind, j)
	}
}

// leaveLine lets those behind a job go on, when it is over or leaves memory.
func (m *Machine) leaveLine(now time.Time, job *Job) {
	if lane := &m.lanes[job.Origin]; job.Sequence != "" && lane.holders[job.Sequence] == job {
		delete(lane.holders, job.Sequence)
	}
	job.standBehind(nil)
	behind := job.behind
	job.behind = nil
	for _, next := range behind {
		if next.ahead = nil; job.State == "" && next.After == job.ID {
			next.After = "" // the ledger has long forgotten it
		}
	}
	for _, next := range behind {
		if m.bySeq[next.Seq] == next {
			m.advance(now, next)
		}
	}
}

// bridge keeps less urgent lanes from taking the slot of a job whose successor is a round trip away.
func (m *Machine) bridge(now time.Time, job *Job, took time.Duration) {
	switch lane := &m.lanes[job.Lane]; {
	case lane.Order == config.OrderPriority:
		lane.intake.served(now)
	case lane.Order != config.OrderFIFO || !job.WorkOver():
	case job.cut != nil || len(job.behind) > 0:
		lane.intake.bridgeUntil = now.Add(longestBridge)
	default:
		// Its queue was blocked while it ran, so a message may have come unseen.
		lane.intake.bridgeUntil = latest(lane.intake.bridgeUntil, now.Add(min(took/10, longestBridge)))
	}
}
