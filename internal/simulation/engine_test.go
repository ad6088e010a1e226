package simulation

import (
	"slices"
	"time"

	"github.com/gantry/gantry"
)

// settleTime is how long a stop waits for cancelled handlers, and then for the last calls.
const settleTime = 2 * time.Second

// engine is one life of the process.
type engine struct {
	*world
	supervisor *supervisor
	parser     *parser
	fetchers   []*fetcher
	// waiters holds what follows each reply that is still owed.
	waiters                             map[chan<- error]func(error)
	stopping, reporting, settling, over bool
	stopBegan                           time.Time
}

func (w *world) startEngine() {
	start := w.store.start()
	w.disturb(0, "the engine starts")
	e := &engine{world: w, waiters: map[chan<- error]func(error){}}
	w.engine = e
	e.parser, e.supervisor = newParser(e, start.SlotsInUse), newSupervisor(e, start)
	for lane := range w.plan.settings.Lanes {
		e.fetchers = append(e.fetchers, newFetcher(e, lane))
	}
	e.supervisor.post(e.supervisor.tick)
	e.parser.post(e.parser.tick)
}

// alive wraps what dies with the engine.
func (e *engine) alive(do func()) func() {
	return func() {
		if !e.over {
			do()
		}
	}
}

func (e *engine) await(then func(error)) chan<- error {
	reply := make(chan error, 1)
	e.waiters[reply] = then
	return reply
}

func (e *engine) crash(reason string) {
	e.log("ENGINE DIES: %s", reason)
	e.end(false)
}

// stop goes through the steps of a clean stop.
func (e *engine) stop() {
	if e.stopping {
		return
	}
	e.log("ENGINE STOPS")
	e.stopping, e.stopBegan = true, e.now
	for _, f := range e.fetchers {
		f.draining = true
	}
	e.parser.post(func() {
		e.parser.drain(func() { e.after(e.between(time.Microsecond, time.Second), e.alive(e.awaitDeliveries)) })
	})
	e.after(e.between(time.Millisecond, time.Minute), e.alive(func() {
		e.parser.post(e.parser.abort)
		e.after(settleTime, e.alive(e.awaitDeliveries))
	}))
}

func (e *engine) awaitDeliveries() {
	e.supervisor.post(func() { e.reporting = true })
	e.after(e.between(time.Millisecond, 5*time.Second), e.alive(e.settle))
}

func (e *engine) settle() {
	if e.settling {
		return
	}
	e.settling = true
	for _, f := range e.fetchers {
		f.closed = true
	}
	e.supervisor.hangUp()
	e.supervisor.post(e.supervisor.drain)
	e.after(settleTime, e.alive(func() {
		if e.faults.disturbedUntil.Before(e.stopBegan.Add(-time.Minute)) {
			e.fail(bookkeeping, "a stop does not settle, though nothing is wrong")
		}
		e.crash("the stop has not settled")
	}))
}

func (e *engine) settled() {
	e.log("ENGINE HAS STOPPED")
	e.reach("a stop settles")
	e.checkStop()
	stuck := slices.ContainsFunc(e.jobs, func(j *job) bool { return j.here.running })
	e.reachIf(stuck, "a stop leaves a stuck job behind")
	e.end(!stuck)
}

func (e *engine) end(clean bool) {
	w := e.world
	if commit := e.supervisor.unwritten; commit != nil && w.chance(0.5) {
		w.reach("a commit is made as the engine dies")
		w.store.write(commit)
	}
	e.over, w.engine = true, nil
	for r := range e.parser.allRuns {
		r.leaveWorker(w.plan.remote)
	}
	for _, j := range w.jobs {
		if !clean {
			j.forgetUnrecorded()
		}
		// A refund to a parked job waits in memory.
		j.here, j.retriesAsked, j.failures, j.refunded = memory{}, 0, j.failures+j.refunded, 0
	}
	if w.faults.losesLedger {
		w.loseLedger()
	}
	down := w.between(10*time.Millisecond, pick(w, time.Second, time.Second, time.Minute, 3*day))
	w.disturb(down, "no engine runs")
	w.after(down, w.startEngine)
}

// forgetUnrecorded makes the allowance for a crash: what the ledger lacks has not happened.
func (j *job) forgetUnrecorded() {
	record := j.recorded()
	if j.here.started && record.State == gantry.StateRunning {
		j.crashes++
	}
	if j.notBefore = record.Due; j.row == nil {
		j.notBefore = j.terms.Due
	}
}

// mailbox gives an actor its messages in order, in turns that come at any time.
type mailbox struct {
	*engine
	inbox []func()
	// tick is the timer's message, and flush ends each turn.
	tick, flush func()
	alarm       time.Time
}

func (m *mailbox) post(message func()) {
	if m.inbox = append(m.inbox, message); len(m.inbox) == 1 {
		m.soon(m.turn)
	}
}

func (m *mailbox) turn() {
	if m.over {
		return
	}
	batch := m.inbox
	m.inbox = nil
	for _, message := range batch {
		message()
	}
	m.flush()
}

func (m *mailbox) wakeAt(at time.Time) {
	if at.IsZero() || (!m.alarm.IsZero() && !at.Before(m.alarm)) {
		return
	}
	m.alarm = at
	m.after(at.Sub(m.now), func() {
		if !m.over && m.alarm.Equal(at) {
			m.alarm = time.Time{}
			m.post(m.tick)
		}
	})
}
