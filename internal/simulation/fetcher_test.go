package simulation

import (
	"time"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/internal/lifecycle"
)

// patience is how long a poll is silent before its lane is taken to have no backlog.
const patience = 250 * time.Millisecond

// fetcher keeps one poll open while it has credit.
type fetcher struct {
	*engine
	lane            int
	limit, received int64
	polls           int
	// open is the limit of the poll under way, which is parked while the topic is empty.
	open             int
	parked           bool
	expecting        bool
	draining, closed bool
}

func newFetcher(e *engine, lane int) *fetcher {
	return &fetcher{engine: e, lane: lane, expecting: true}
}

func (f *fetcher) credit(limit int64) {
	f.limit = limit
	f.poll()
}

func (f *fetcher) poll() {
	if f.open > 0 || f.draining || f.limit <= f.received {
		return
	}
	f.polls++
	f.open, f.parked = min(max(int(f.limit-f.received), 2), broker.MaxBatch), true
	f.wakePoll()
	if number := f.polls; f.expecting {
		f.after(patience, f.alive(func() {
			if f.polls == number && f.parked {
				f.report(nil, false)
			}
		}))
	}
}

func (f *fetcher) wakePoll() {
	if !f.parked || f.broker.away() || !f.broker.hasReady(f.lane) {
		return
	}
	f.parked = false
	// The broker does not learn that nobody waits for the answer.
	f.soon(func() {
		deliveries := f.broker.receive(f.lane, f.open)
		if len(deliveries) > 0 && f.strikes(&f.faults.lostReplies) {
			f.disturb(0, "the answer to a poll is lost")
			deliveries = nil
		}
		f.soon(func() { f.polled(deliveries) })
	})
}

func (f *fetcher) polled(deliveries []broker.Delivery) {
	if f.over || f.closed {
		f.disturb(0, "nobody takes the answer to a poll")
		return
	}
	f.received += int64(len(deliveries))
	more := len(deliveries) == f.open || f.broker.hasReady(f.lane)
	f.open = 0
	f.report(deliveries, !f.draining && (more || f.limit <= f.received))
	f.poll()
}

func (f *fetcher) report(deliveries []broker.Delivery, expecting bool) {
	f.expecting = expecting
	batch := &lifecycle.Batch{Lane: f.lane, Deliveries: deliveries, LeasedAt: f.now, MaxAttempts: f.plan.maxDeliveries, Expecting: expecting}
	for i := range deliveries {
		batch.Terms = append(batch.Terms, f.byID[deliveries[i].ID].terms)
	}
	f.intercept(batch)
	f.supervisor.post(func() {
		for i := range deliveries {
			here := &f.byID[deliveries[i].ID].here
			if here.receivedAt.IsZero() {
				here.receivedAt = f.now
			}
			here.lastDelivery = here.lastDelivery || deliveries[i].Attempt >= f.plan.maxDeliveries
		}
		f.supervisor.machine.Received(f.now, batch)
	})
}
