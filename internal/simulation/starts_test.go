package simulation

import (
	"math"
	"slices"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/lifecycle"
	"github.com/gantry/gantry/internal/schedule"
	"github.com/gantry/gantry/messages"
)

const shortestSnooze = 100 * time.Millisecond

// observe takes from an event only what the machine is free to choose, and checks that.
func (w *world) observe(event *gantry.Event) {
	w.reach(string(event.Kind))
	if w.trace != nil {
		w.log("event: %s %s %s, %s, attempt %d, slot %d, due %s %s", event.JobID, event.Kind, event.Lane, event.State, event.Attempt, event.Slot, when(event.Due), event.Error)
	}
	j := w.byID[event.JobID]
	switch event.Kind {
	case gantry.JobRetrying:
		policy := w.plan.settings.Lanes[j.origin].Retry
		least := min(time.Duration(float64(policy.First)*math.Pow(policy.Factor, float64(event.Attempt-1))), policy.Max)
		if wait := event.Due.Sub(event.Time); wait < least || wait > least+least/9 {
			w.fail(neverEarly, "%s waits %v after attempt %d, not %v and a little", j.id, wait, event.Attempt, least)
		}
		if event.Attempt >= policy.Attempts {
			w.fail(bookkeeping, "%s is retried after its last attempt", j.id)
		}
		j.setDue(event.Due)
	case gantry.JobSnoozed:
		j.notBefore = j.snoozedUntil
	case gantry.JobReplayed:
		if j.retriesAsked == 0 {
			w.fail(neverEarly, "%s is replayed, which nobody asked for", j.id)
		}
		j.setDue(event.Time)
		j.here.replayed = true
		j.here.redelivered = j.here.redelivered || event.State == gantry.StateDelivering
		w.reachIf(event.State == gantry.StateDelivering && j.recorded().State == gantry.StateDead, "a dead letter is delivered again without running")
	case gantry.JobDone, gantry.JobDead, gantry.JobExpired:
		j.hadOtherEnd = true
	case gantry.JobPromoted:
		j.stirred = w.now
	default:
	}
}

func (w *world) checkOffer(j *job, offered *lifecycle.Job) {
	record := j.recorded()
	w.log("offer %s in lane%d", j.id, offered.Lane)
	switch {
	case offered.Message == nil || offered.Message.ID != j.id || len(offered.Message.Body) != j.size:
		w.fail(nothingLost, "%s is offered without its message", j.id)
	case w.now.Before(j.notBefore):
		w.fail(neverEarly, "%s is offered %v before its time", j.id, j.notBefore.Sub(w.now))
	case offered.Failures > j.failures:
		w.fail(waitingIsFree, "%s has spent %d attempts on %d failures", j.id, offered.Failures, j.failures)
	case j.cancelGranted && offered.Replays == 0:
		w.fail(notRepeated, "%s is offered after it was cancelled", j.id)
	case offered.Replays == record.Replays && stepOf(offered.Checkpoint) < stepOf(record.Checkpoint):
		w.fail(notRepeated, "%s goes back behind its checkpoint", j.id)
	}
}

func (p *parser) checkStart(j *job, lane, slot int, work *messages.Work) {
	record := j.recorded()
	replay := j.here.replayed && work.Replay > record.Replays
	switch {
	case p.now.Before(j.notBefore):
		p.fail(neverEarly, "%s starts %v before its time", j.id, j.notBefore.Sub(p.now))
	case j.here.succeeded || p.now.Before(j.resultKept) || (record.WorkOver() && !replay):
		p.fail(notRepeated, "%s starts again; the ledger has it as %q", j.id, record.State)
	case j.kills >= poisonLimit && !j.here.replayed && record.Replays == 0:
		p.fail(bookkeeping, "%s starts after it has killed %d engines", j.id, j.kills)
	case p.gate.Paused:
		p.fail(nothingLost, "%s starts while the ledger cannot be used", j.id)
	}
	p.reachIf(work.Resume.Checkpoint != nil && !j.here.started, "a job resumes from a checkpoint in the ledger")
	p.reachIf(j.forsaken && j.copies == 0 && j.row != nil, "a job runs from the ledger's only copy")
	p.reachIf(j.lostRow, "a job runs after the ledger was lost")
	if j.terms.Key != "" {
		p.checkKey(j)
	}
	if !p.scheduler.BreakerOpen(p.scheduler.TargetOf(slot)) && !p.scheduler.Rejoined(slot) {
		p.checkUrgency(j, lane)
	}
}

func (p *parser) checkKey(j *job) {
	for _, other := range p.jobs {
		if other == j || other.terms.Key != j.terms.Key {
			continue
		}
		if other.here.running {
			p.fail(notRepeated, "%s starts while %s runs with the same key", j.id, other.id)
		}
		// A redelivery that looks like a first one passes for a later message.
		sent, done := latest(j.sent, j.lastStored), other.recorded()
		inTime := done.State == gantry.StateDelivering || !sent.After(done.Ended.Add(p.plan.settings.Lanes[j.origin].UniqueFor))
		// A result that is delivered again may have been given up when this job was offered.
		if done.Succeeded() && done.Joined == "" && inTime && !other.here.redelivered && !p.mayBeOverlooked(other) {
			p.fail(notRepeated, "%s starts though %s has done the work of its key", j.id, other.id)
		}
	}
}

// mayBeOverlooked allows for the ledger's bound on its search for a result that is being delivered.
func (w *world) mayBeOverlooked(j *job) bool {
	older := 0
	for _, other := range w.jobs {
		if r := other.recorded(); r.Key == j.terms.Key && r.Seq < j.row.Seq {
			older++
		}
	}
	return j.leavesTrace && older >= sqlKeyRows
}

// checkVerdict keeps the world's account of whose fault each run was.
func (p *parser) checkVerdict(r *run, ending schedule.Ending, verdict *schedule.Verdict[*messages.Work], at time.Time) {
	j := r.job
	p.checkBlame(r, ending, verdict)
	j.here.running, j.stirred, j.kills = false, p.now, 0
	j.here.worked = j.here.worked || verdict.Outcome != gantry.OutcomeBusy
	switch outcome := ending.Outcome; {
	case ending.Interrupted:
	case outcome == gantry.OutcomeDone:
		j.succeeded, j.here.succeeded = true, true
		r.worker.successes++
	case outcome == gantry.OutcomeFail:
		j.condemned = true
	case outcome == gantry.OutcomeSnooze:
		j.snoozedUntil = at.Add(max(ending.Wait, shortestSnooze))
		j.dues = append(j.dues, j.snoozedUntil)
	case ending.OwnFault:
		j.failures++
	case outcome == gantry.OutcomeUnknown:
		if verdict.Outcome == outcome {
			j.failures++
		}
		if !ending.Attached {
			j.hasFailed[r.target], j.lastFailure[r.target] = true, r.worker.successes
		}
	default:
		// Busy is the job's own fault only if others have succeeded since it last failed.
		blamable := outcome == gantry.OutcomeRetry || (j.hasFailed[r.target] && r.worker.successes > j.lastFailure[r.target])
		if blamable && verdict.Outcome == gantry.OutcomeRetry {
			j.failures++
		}
		j.hasFailed[r.target], j.lastFailure[r.target] = true, r.worker.successes
	}
}

// checkBlame holds the breakers to what they promise a job, and a worker.
func (p *parser) checkBlame(r *run, ending schedule.Ending, verdict *schedule.Verdict[*messages.Work]) {
	here := &r.job.here
	switch {
	case ending.OwnFault:
		if p.reach("a job fails through its own fault"); verdict.BreakerOpened || verdict.Outcome != ending.Outcome {
			p.fail(bookkeeping, "the worker is blamed for a fault of %s", r.job.id)
		}
	case ending.Interrupted || !slices.Contains([]gantry.Outcome{gantry.OutcomeRetry, gantry.OutcomeBusy, gantry.OutcomeUnknown}, ending.Outcome):
	case r.target != p.plan.brokenTarget:
		here.failedElsewhere = true
	case verdict.Outcome == gantry.OutcomeRetry:
		if here.lostToBroken++; here.lostToBroken > 1 && !here.failedElsewhere && p.anyWell(r.target) {
			p.fail(waitingIsFree, "the broken target costs %s attempt after attempt, and another is well", r.job.id)
		}
	default:
		p.reach("a broken target costs a job nothing")
	}
}

// advanced tells the scheduler of a finished step, which shows the worker to be well.
func (p *parser) advanced(r *run) {
	r.worker.successes++
	if p.scheduler.Advanced(r.slot) {
		p.reach("a finished slice closes the breaker")
	} else if r.probes {
		p.fail(bookkeeping, "the probe %s has advanced, and the breaker stays open", r.job.id)
	}
	r.probes = false
}

func (e *engine) noteRefund(refund schedule.Refund) {
	j := e.parser.bySeq[refund.Seq]
	e.log("%s gets %d attempts back", j.id, refund.Attempts)
	e.reach("the breaker gives attempts back")
	j.failures, j.refunded = j.failures-refund.Attempts, j.refunded+refund.Attempts
	j.here.lostToBroken = 0
}
