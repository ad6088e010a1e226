package lifecycle_test

import (
	"fmt"
	"slices"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/lifecycle"
	"github.com/gantry/gantry/ledger"
)

// unlucky is true once in so many times, until the faults end.
func (w *fifoWorld) unlucky(times int) bool { return !w.calm && w.random.IntN(times) == 0 }

func (w *fifoWorld) upTo(longest time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(longest.Milliseconds())+1) * time.Millisecond
}

func pick[T any](w *fifoWorld, from ...T) T { return from[w.random.IntN(len(from))] }

// disturb does what producers, operators and bad luck do.
func (w *fifoWorld) disturb() {
	switch {
	case w.unlucky(25):
		for range 1 + w.random.IntN(6) {
			w.send()
		}
	case w.unlucky(20) && len(w.sent) > 0:
		message := pick(w, w.sent[max(len(w.sent)-12, 0):]...)
		verb := pick(w, "cancel", "replay")
		w.log("%s %s", verb, message.id)
		w.machine.Command(w.now, lifecycle.Command{Verb: commands[verb], Ref: message.ref(), Sent: message.at, Reply: make(chan error, 1)})
	case w.unlucky(120):
		w.log("crash")
		w.boot()
	case w.unlucky(200) && !w.halted:
		w.log("halt")
		w.halted, w.offers = true, nil
		w.machine.Halt(w.now)
	case w.unlucky(150):
		w.pass(w.upTo(40 * time.Second)) // whatever is under way, so leases lapse
	case w.unlucky(10):
		w.pass(w.upTo(300 * time.Millisecond))
	}
}

func (s *sent) ref() ledger.Ref { return ledger.Ref{Origin: s.lane, ID: s.id} }

// send uses the urgent lane, which keeps no order, for the sake of its keys.
func (w *fifoWorld) send() {
	message := &sent{id: fmt.Sprint("m", len(w.sent)), lane: bulk, group: pick(w, "a", "a", "a", "b", "c"), at: w.now}
	if w.unlucky(4) {
		message.terms.Due = w.now.Add(w.upTo(20 * time.Second))
	}
	if w.unlucky(8) {
		message.terms.Expires = w.now.Add(w.upTo(20 * time.Second))
	}
	if w.unlucky(w.keyless) {
		message.terms.Key = pick(w, "k", "l")
		if w.unlucky(5) {
			message.lane, message.group = 0, ""
		}
	}
	if len(w.sent) > 0 && w.unlucky(6) {
		message = pick(w, w.sent[max(len(w.sent)-4, 0):]...)
	} else {
		w.sent = append(w.sent, message)
	}
	queue := w.queues[map[string]int{"a": 1, "b": 1, "c": 2}[message.group]]
	queue.log = append(queue.log, message)
	w.log("send %s in %q, key %q", message.id, message.group, message.terms.Key)
}

func (w *fifoWorld) finish(job *offer) {
	run := lifecycle.Run{Seq: job.seq, Outcome: gantry.OutcomeDone}
	if w.unlucky(2) {
		run.Outcome = pick(w, gantry.OutcomeRetry, gantry.OutcomeRetry, gantry.OutcomeFail, gantry.OutcomeSnooze, gantry.OutcomeYield)
		run.Wait = w.upTo(10 * time.Second)
	}
	w.running = slices.DeleteFunc(w.running, func(other *offer) bool { return other == job })
	if run.Requeued = run.Outcome == gantry.OutcomeYield && !job.dismissed; run.Requeued && !w.halted {
		w.offers = append(w.offers, job)
	}
	w.log("%s: %s", job.id, run.Outcome)
	w.machine.Finished(w.now, &run)
}

func (w *fifoWorld) call(call lifecycle.Call) {
	answer := lifecycle.Answer{Call: call, Err: errAway}
	if !w.unlucky(15) {
		answer = w.handles.answer(w.now, call)
	}
	if w.unlucky(30) {
		answer.Err = errAway
	}
	w.log("%v %s: %v", call.Verb, call.Receipt.MessageID, answer.Err)
	w.later(func() { w.machine.Answered(w.now, answer) })
}

// commit may fail, and be made all the same.
func (w *fifoWorld) commit(commit *ledger.Commit) {
	var err error
	if w.unlucky(25) {
		err = errFull
	}
	if err == nil || w.unlucky(2) {
		w.must(w.ledger.Write(w.t.Context(), commit))
		for _, change := range commit.Changes {
			w.log("stored %s: %s, after %q", change.ID, change.State, change.After)
			w.stored[change.ID] = change.State
			w.over[change.ID] = w.over[change.ID] || change.State.Ended() || change.Replays > 0
		}
	}
	w.later(func() { w.machine.Committed(w.now, err, false) })
}
