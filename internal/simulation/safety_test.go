package simulation

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/internal/lease"
	"github.com/gantry/gantry/internal/lifecycle"
)

// rule is one of the engine's seven promises, or one of the simulation's own checks.
type rule string

const (
	nothingLost   rule = "nothing is lost"
	withinSlots   rule = "never more work than slots"
	urgentFirst   rule = "a free slot goes to the most urgent job that is due"
	waitingIsFree rule = "waiting is free"
	notRepeated   rule = "finished work is not repeated"
	neverEarly    rule = "never early"
	eitherCopy    rule = "either copy is enough"

	bookkeeping  rule = "the machines keep their books"
	ledgersAgree rule = "the SQL ledger agrees with its model"
)

const poisonLimit = 3

// quick reports whether the job is done in a way that needs no record.
func (j *job) quick() bool {
	return j.here.succeeded && j.row == nil && !j.leavesTrace && len(j.tasks) == 0 && !j.writes && j.steps == 1 && j.terms.Key == ""
}

func (s *supervisor) checkCall(call *lifecycle.Call) {
	j, record := s.byID[call.Receipt.MessageID], s.byID[call.Receipt.MessageID].recorded()
	if s.calling[call.Receipt.First] {
		s.fail(bookkeeping, "a lease of %s has two calls under way", j.id)
	}
	// A replay does not call off the settling of the leases that the job had at its end.
	leftOver := s.broker.holds[call.Receipt.Handle].receivedAt.Before(j.replayedAt)
	switch {
	case call.Verb == lease.Renew:
		s.checkRenewal(j, call.Length)
	case leftOver:
	case j.quick():
		s.reach("a quick job touches no disk")
		j.ended = true
	case !record.State.Ended():
		s.fail(nothingLost, "%v of %s, which the ledger has as %q", call.Verb, j.id, record.State)
	case s.owesReport(j):
		s.fail(nothingLost, "%v of %s, and nobody has been told that it is %s", call.Verb, j.id, record.State)
	case call.Verb == lease.Ack && record.State == gantry.StateDead && !j.buried && j.cancelsAsked == 0:
		s.fail(nothingLost, "%s is acknowledged before the dead-letter topic has it", j.id)
	case call.Verb == lease.Bury && record.State != gantry.StateDead && record.State != gantry.StateCancelled:
		s.fail(nothingLost, "%s is buried, and is %s", j.id, record.State)
	}
}

func (s *supervisor) checkRenewal(j *job, length time.Duration) {
	switch {
	case length <= 0 || length > broker.MaxLease:
		s.fail(bookkeeping, "a lease of %v for %s", length, j.id)
	case j.row == nil && s.now.Add(length).After(latest(s.now, j.dues...).Add(lease.Term)):
		s.fail(eitherCopy, "%s is hidden for %v, well past its time, and the ledger lacks it", j.id, length)
	case length == broker.MaxLease:
		s.reach("a lease is as long as the broker allows")
	}
}

func (w *world) checkTold(j *job) {
	if !j.recorded().WorkOver() && !j.quick() && !j.here.succeeded {
		w.fail(nothingLost, "those who wait are told that %s has ended, and the ledger has it as %q", j.id, j.recorded().State)
	}
}

// checkRecord holds what the ledger was just given against what has happened.
func (w *world) checkRecord(j *job) {
	r := j.row
	if j.ended = r.State.Ended(); r.State == gantry.StateDelivering {
		j.deliveringUntil = never
	} else if j.deliveringUntil.After(w.now) {
		j.deliveringUntil = w.now
	}
	if !r.Due.IsZero() && r.Delivery.Ending == "" && !slices.ContainsFunc(j.dues, r.Due.Equal) {
		w.fail(neverEarly, "%s is recorded as due at %s, which nobody asked for", j.id, when(r.Due))
	}
	if !j.ended && !j.damaged && (r.message == nil || len(r.message.Body) != j.size) {
		w.fail(eitherCopy, "%s is recorded without its message", j.id)
	}
	state := r.State
	if state == gantry.StateDelivering {
		state = r.Delivery.Ending
	}
	switch state {
	case gantry.StateDone:
		w.checkDone(j)
	case gantry.StateDead:
		w.checkDead(j)
	case gantry.StateCancelled:
		if j.cancelsAsked == 0 {
			w.fail(nothingLost, "%s is cancelled, which nobody asked for", j.id)
		}
	case gantry.StateExpired:
		if expiry := w.earliestExpiry(j); expiry.IsZero() || w.now.Before(expiry) || (j.here.worked && !j.here.replayed) {
			w.fail(nothingLost, "%s has expired, though it had started or had until %s", j.id, when(expiry))
		}
	default:
		var want []byte
		for step := range stepOf(r.Checkpoint) {
			want = append(want, j.piece(step)...)
		}
		if got := w.store.output(&r.Record); !bytes.Equal(got, want) {
			w.fail(nothingLost, "the checkpoint of %s goes with the output %q, not %q", j.id, want, got)
		}
	}
}

func (w *world) earliestExpiry(j *job) time.Time {
	expiry := j.terms.Expires
	if after := w.plan.settings.Lanes[j.origin].ExpireAfter; after > 0 {
		if byLane := latest(j.sent, j.terms.Due).Add(after); expiry.IsZero() || byLane.Before(expiry) {
			return byLane
		}
	}
	return expiry
}

func (w *world) checkDone(j *job) {
	doer := w.byID[cmp.Or(j.row.Joined, j.id)]
	if !doer.succeeded {
		w.fail(nothingLost, "%s is recorded as done by %s, which has not succeeded", j.id, doer.id)
	}
	if j.resultKept = never; doer != j {
		uniqueFor := w.plan.settings.Lanes[j.origin].UniqueFor
		j.resultKept = j.row.Sent.Add(w.plan.settings.Keep.Results - uniqueFor)
		w.reach("a job shares the result of its key")
		// The ledger keeps microseconds.
		limit := doer.recorded().Ended.Add(uniqueFor + time.Microsecond)
		if j.leavesTrace {
			w.reachIf(!doer.ended, "a message joins a job that is being delivered")
			limit = latest(limit, doer.deliveringUntil.Add(time.Second), w.faults.disturbedUntil.Add(time.Second))
		}
		if j.terms.Key == "" || j.terms.Key != doer.terms.Key || j.sent.After(limit) {
			w.fail(nothingLost, "%s has joined %s, which has another key or had ended long before", j.id, doer.id)
		}
	}
	if got := w.store.output(&j.row.Record); !bytes.Equal(got, doer.result()) {
		w.fail(nothingLost, "the result of %s is %q, not %q", j.id, got, doer.result())
	}
}

func (w *world) checkDead(j *job) {
	switch {
	case j.damaged || j.terms.Err != nil || j.condemned:
	case j.row.Crashes >= poisonLimit && j.crashes >= poisonLimit:
		w.reach("a job reaches the limit of crashes")
	case j.failures+j.refunded < w.plan.settings.Lanes[j.origin].Retry.Attempts:
		w.fail(waitingIsFree, "%s is dead after %d failures and %d crashes: %s", j.id, j.failures, j.crashes, j.row.Error)
	}
}

func (w *world) checkGranted(j *job, verb lifecycle.CommandVerb) {
	record := j.recorded()
	if j.row == nil {
		w.fail(nothingLost, "a command for %s is granted, and the ledger lacks the job", j.id)
	}
	if verb == lifecycle.Cancel && record.Replays == 0 && !record.Cancelling && !record.WorkOver() {
		w.fail(nothingLost, "%s is said to be cancelled, and the ledger has it as %s", j.id, record.State)
	}
	j.cancelGranted = j.cancelGranted || (verb == lifecycle.Cancel && record.Replays == 0)
}

// checkLapse allows a lease to run out only if a fault fell into its life.
func (w *world) checkLapse(h *hold) {
	if h.issued.After(w.faults.disturbedUntil.Add(time.Second)) {
		w.fail(waitingIsFree, "a lease of %s has lapsed, which costs a delivery, though nothing was wrong", h.job.id)
	}
}

// checkAgedOut allows the retention to take a job only if a fault kept the engine from rescuing it.
func (w *world) checkAgedOut(message stored) {
	if j := message.job; j.row == nil && !j.ended && w.faults.disturbedUntil.Before(message.at.Add(w.plan.retention/2)) {
		w.fail(eitherCopy, "%s was not rescued from the broker's retention", j.id)
	}
}

func (w *world) checkCopies() {
	for _, j := range w.jobs {
		if j.published && !j.ended && j.copies == 0 && !j.forsaken && j.replayedAt.IsZero() {
			w.fail(eitherCopy, "%s has not ended, and the broker no longer has it", j.id)
		}
	}
}

// checkSlotMark makes sure that a crash at this very step would be harmless: the
// next engine would keep a slot closed for all work but that of the jobs that take one over.
func (w *world) checkSlotMark() {
	if !w.plan.remote {
		return
	}
	for target := range w.workers {
		load := w.workers[target].load(w.now)
		if load > w.store.state.SlotsInUse {
			w.fail(withinSlots, "target %d has %d jobs, and the next engine would know of %d", target, load, w.store.state.SlotsInUse)
		}
		if heirs, theirs := w.heirs(target); load > theirs && load-theirs > w.store.state.SlotsInUse-heirs {
			w.fail(withinSlots, "the next engine would hand on %d of %d slots at target %d, where %d other jobs compute", heirs, w.store.state.SlotsInUse, target, load-theirs)
		}
	}
}

// checkStop holds a stop that has settled to its word: the ledger has everything.
func (e *engine) checkStop() {
	if e.store.state.Running {
		e.fail(bookkeeping, "after a clean stop the ledger says that the engine runs")
	}
	for _, j := range e.jobs {
		if state := j.recorded().State; !j.here.receivedAt.IsZero() && !j.quick() && !j.here.running && (state == "" || (j.here.started && state == gantry.StateRunning)) {
			e.fail(eitherCopy, "after a clean stop the ledger has %s as %q", j.id, state)
		}
	}
}
