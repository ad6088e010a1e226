package simulation

import (
	"slices"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/lifecycle"
	"github.com/gantry/gantry/ledger"
)

const (
	// maxSending deliveries of a lane may be under way at once.
	maxSending = 8
	// lead is how long before its time a parked job may be in memory.
	lead = time.Second
)

// callback is where ends are delivered. The engine must do its other work whatever becomes of it.
type callback struct {
	downUntil, slowUntil time.Time
}

func (w *world) cutOffCallback() {
	w.callback.downUntil = w.now.Add(w.between(100*time.Millisecond, 3*time.Minute))
	w.log("the callback is down until %s", when(w.callback.downUntil))
}

func (w *world) slowCallback() {
	w.callback.slowUntil = w.now.Add(w.between(time.Second, time.Hour))
	w.log("the callback is slow until %s", when(w.callback.slowUntil))
}

func (s *supervisor) deliver(delivery *lifecycle.Delivery) {
	j, ending := s.byID[delivery.Record.ID], delivery.Record.Delivery.Ending
	s.log("deliver %s as %s", j.id, ending)
	s.checkDelivery(j, delivery)
	s.sending = append(s.sending, delivery)
	if s.settling {
		s.hangUp()
		return
	}
	s.soon(func() {
		var result lifecycle.Delivered
		switch {
		case s.now.Before(s.callback.downUntil):
			result.Error = "the callback is down"
		case j.refusals > 0:
			s.reach("a delivery is refused for good")
			j.refusals--
			result.Error, result.Final = "the callback refuses it", true
			j.condemned = j.condemned || ending == gantry.StateDone
			fallthrough
		default:
			j.reported = append(j.reported, ending)
		}
		if s.now.Before(s.callback.slowUntil) {
			s.after(s.between(100*time.Millisecond, 2*time.Minute), func() { s.answer(delivery, result) })
		} else {
			s.answer(delivery, result)
		}
	})
}

func (s *supervisor) answer(delivery *lifecycle.Delivery, result lifecycle.Delivered) {
	s.post(func() {
		if i := slices.Index(s.sending, delivery); i >= 0 {
			s.log("the delivery of %s ends: %q", delivery.Record.ID, result.Error)
			s.sending, result.Seq = slices.Delete(s.sending, i, i+1), delivery.Record.Seq
			s.intercept(&result)
			s.machine.Delivered(s.now, result)
		}
	})
}

func (s *supervisor) hangUp() {
	for _, delivery := range s.sending {
		s.reach("a stop hangs up on a delivery")
		s.answer(delivery, lifecycle.Delivered{Error: "the engine is stopping"})
	}
}

func (s *supervisor) isSending(j *job) bool {
	return slices.ContainsFunc(s.sending, func(d *lifecycle.Delivery) bool { return d.Record.ID == j.id })
}

func (s *supervisor) sendingFrom(lane int) (count int) {
	for _, delivery := range s.sending {
		if delivery.Record.Origin == lane {
			count++
		}
	}
	return count
}

func (s *supervisor) checkDelivery(j *job, delivery *lifecycle.Delivery) {
	told, record := &delivery.Record, j.recorded()
	switch {
	case !s.plan.settings.Worker.Delivers(told.Delivery.Ending):
		s.fail(bookkeeping, "%s is delivered as %q, which nobody asked for", j.id, told.Delivery.Ending)
	// The record's result has been checked, and stays as it is.
	case record.State != gantry.StateDelivering || record.Delivery.Ending != told.Delivery.Ending ||
		(told.Succeeded() && (record.OutputSize != told.OutputSize || record.JoinedSeq != told.JoinedSeq)):
		s.fail(nothingLost, "%s is delivered as %s, and the ledger has it as %q, %q", j.id, told.Delivery.Ending, record.State, record.Delivery.Ending)
	case delivery.Message.ID != j.id || (!j.damaged && len(delivery.Message.Body) != j.size):
		s.fail(nothingLost, "%s is delivered without its message", j.id)
	case s.isSending(j) || s.sendingFrom(j.origin) >= maxSending:
		s.fail(bookkeeping, "%s is delivered twice at once, or beside too many others", j.id)
	case s.now.Before(told.Due):
		s.fail(neverEarly, "%s is delivered again before its time", j.id)
	case told.Succeeded():
		s.checkDone(j)
	}
}

// owesReport is true for an ended job whose message must not be settled yet.
func (w *world) owesReport(j *job) bool {
	state := j.recorded().State
	givenUp := state == gantry.StateCancelled && (j.hadOtherEnd || j.cancelsAsked > 1)
	return w.plan.settings.Worker.Delivers(state) && !slices.Contains(j.reported, state) && !givenUp
}

// checkDeliveries makes sure that, at rest, each delivery is under way, in line or parked.
func (e *engine) checkDeliveries(until time.Time) {
	s := e.supervisor
	for _, j := range e.jobs {
		record := j.recorded()
		if record.State != gantry.StateDelivering || s.isSending(j) {
			continue
		}
		_, held := s.machine.Held(ledger.Ref{Origin: j.origin, ID: j.id})
		e.reachIf(!held, "a delivery is parked")
		switch {
		case record.Due.Before(until) && s.sendingFrom(j.origin) < maxSending:
			e.fail(nothingLost, "the delivery of %s is due at %s, and is not made until %s", j.id, when(record.Due), when(until))
		case held && record.Due.Sub(e.now) > lead && e.now.Sub(e.faults.disturbedUntil) > time.Minute:
			e.fail(bookkeeping, "%s stays in memory between two tries to deliver it", j.id)
		}
	}
}
