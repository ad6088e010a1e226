package simulation

import (
	"slices"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/lifecycle"
	"github.com/gantry/gantry/ledger"
)

// faults is what is wrong, and what will be. Each is finite, so that faults cease.
type faults struct {
	// Incidents are timed by steps, so that they fall where much is going on.
	incidents []incident
	// These count the times that each has yet to strike.
	stalls, lostReplies, failedCommits, failedReads int

	unwritableUntil, lowOnSpaceUntil time.Time
	// losesLedger has the data folder deleted when the engine next ends.
	losesLedger bool
	// disturbedUntil is the end of the last fault.
	disturbedUntil time.Time
}

type incident struct {
	step int
	do   func(*world)
}

var incidentKinds = []func(*world){
	(*world).crashEngine, (*world).crashEngine, (*world).stopEngine, (*world).wipeDataFolder,
	(*world).cutOffBroker, (*world).duplicate, (*world).fillDisk, (*world).runLowOnSpace, (*world).sickenWorker,
	(*world).crashAgainAndAgain, (*world).cutOffCallback, (*world).slowCallback,
	func(w *world) { w.faults.stalls += 1 + w.rand.IntN(4) },
	func(w *world) { w.faults.lostReplies += 1 + w.rand.IntN(4) },
	func(w *world) { w.faults.failedCommits += 1 + w.rand.IntN(3) },
	func(w *world) { w.faults.failedReads += 1 + w.rand.IntN(3) },
}

func (w *world) drawFaults() {
	span := 30 + w.plan.jobs*pick(w, 10, 25, 50)
	add := func(do func(*world)) {
		w.faults.incidents = append(w.faults.incidents, incident{w.rand.IntN(span), do})
	}
	for range pick(w, 0, 1, 2, 3, 5) {
		kind := pick(w, incidentKinds...)
		for range 1 + w.rand.IntN(4) {
			add(kind)
		}
	}
	for range pick(w, 0, 0, 3, 12, 30) {
		add((*world).operate)
	}
	if w.plan.settings.Worker.Deliver != nil && w.chance(0.4) {
		add(pick(w, (*world).cutOffCallback, (*world).slowCallback))
	}
	w.faults.sortIncidents()
}

func (f *faults) sortIncidents() {
	slices.SortStableFunc(f.incidents, func(a, b incident) int { return a.step - b.step })
}

func (w *world) injectFaults() {
	for f := &w.faults; len(f.incidents) > 0 && f.incidents[0].step <= w.steps && w.engine != nil; {
		next := f.incidents[0]
		f.incidents = f.incidents[1:]
		next.do(w)
	}
}

func (w *world) strikes(left *int) bool {
	if *left == 0 || !w.chance(0.3) {
		return false
	}
	*left--
	return true
}

func (w *world) disturb(length time.Duration, what string) {
	w.log("FAULT for %v: %s", length, what)
	w.faults.disturbedUntil = latest(w.faults.disturbedUntil, w.now.Add(length))
}

// outage begins a fault that lasts, and returns its end.
func (w *world) outage(what string) time.Time {
	length := w.between(100*time.Millisecond, pick(w, 5*time.Second, 2*time.Minute))
	w.disturb(length+time.Second, what) // the engine needs that long to notice the end
	return w.now.Add(length)
}

func (w *world) crashEngine() { w.engine.crash("it is killed") }
func (w *world) stopEngine()  { w.engine.stop() }
func (w *world) duplicate()   { w.broker.repeat() }
func (w *world) fillDisk()    { w.faults.unwritableUntil = w.outage("the ledger cannot be written") }

func (w *world) runLowOnSpace() { w.faults.lowOnSpaceUntil = w.outage("the disk is low on space") }

// crashAgainAndAgain kills the next engines too, while they take up what the last has left.
func (w *world) crashAgainAndAgain() {
	step := w.steps
	for range 1 + w.rand.IntN(3) {
		step += 2 + w.rand.IntN(60)
		w.faults.incidents = append(w.faults.incidents, incident{step, (*world).crashEngine})
	}
	w.faults.sortIncidents()
	pick(w, w.crashEngine, w.stopEngine)()
}

func (w *world) sickenWorker() {
	target := w.rand.IntN(len(w.workers))
	k := &w.workers[target]
	k.sickUntil = latest(k.sickUntil, w.now.Add(w.between(time.Second, time.Minute)+min(w.plan.longestStep, 2*time.Minute)))
	k.symptom = pick(w, gantry.OutcomeBusy, gantry.OutcomeRetry)
	w.log("target %d answers %s until %s", target, k.symptom, when(k.sickUntil))
}

func (w *world) cutOffBroker() {
	w.broker.awayUntil = latest(w.broker.awayUntil, w.outage("the broker is away"))
	w.after(w.broker.awayUntil.Sub(w.now), func() {
		if w.chance(0.5) {
			w.broker.repeat()
		}
		if w.engine != nil {
			for _, f := range w.engine.fetchers {
				f.wakePoll()
			}
		}
	})
}

func (w *world) wipeDataFolder() {
	w.faults.losesLedger = true
	pick(w, w.crashEngine, w.stopEngine)()
}

// loseLedger makes the allowance for that: progress and history are gone, and
// with them the knowledge that the worker was in use.
func (w *world) loseLedger() {
	w.log("THE LEDGER IS LOST")
	w.store.close()
	w.store, w.faults.losesLedger = newStore(w), false
	for i := range w.workers {
		w.workers[i].orphans = nil
	}
	for _, j := range w.jobs {
		// A replay runs from the ledger alone.
		j.forsaken = j.forsaken || !j.replayedAt.IsZero()
		j.lostRow = j.lostRow || j.row != nil
		j.row, j.here, j.notBefore, j.kills, j.cancelGranted = nil, memory{}, j.terms.Due, 0, false
		j.tasks, j.resultKept = nil, time.Time{}
	}
}

func (w *world) operate() { w.operateOn(pick(w, w.jobs...)) }

// operateOn gives a job one command, or several that meet each other.
func (w *world) operateOn(j *job) {
	if !j.published || w.engine.supervisor.draining {
		return
	}
	w.command(j)
	for w.chance(0.4) {
		w.after(w.between(w.plan.latency/100, 3*w.plan.latency), w.engine.alive(func() {
			if !w.engine.supervisor.draining {
				w.command(j)
			}
		}))
	}
}

func (w *world) command(j *job) {
	e := w.engine
	command := lifecycle.Command{
		Verb: pick(w, lifecycle.Cancel, lifecycle.Retry, lifecycle.Retry, lifecycle.Promote), Ref: ledger.Ref{Origin: j.origin, ID: j.id},
		To: w.rand.IntN(len(w.plan.settings.Lanes)), Sent: pick(w, j.sent, j.sent, time.Time{}),
	}
	verb := [...]string{lifecycle.Cancel: "cancel", lifecycle.Retry: "retry", lifecycle.Promote: "promote"}[command.Verb]
	w.log("operator: %s %s (to lane%d)", verb, j.id, command.To)
	switch command.Verb {
	case lifecycle.Cancel:
		j.cancelsAsked++
	case lifecycle.Retry:
		j.retriesAsked++
	default:
	}
	command.Reply = e.await(func(err error) {
		w.log("operator: %s %s is answered with %v", verb, j.id, err)
		if j.stirred = w.now; command.Verb == lifecycle.Retry {
			j.retriesAsked--
		}
		if err == nil {
			w.reach("an operator's " + verb + " is granted")
			w.checkGranted(j, command.Verb)
		}
	})
	e.supervisor.post(func() { e.supervisor.machine.Command(w.now, command) })
}
