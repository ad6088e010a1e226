package engine

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/rocketmq/admin/position"
	"github.com/gantry/gantry/config"
)

const (
	backlogInterval = 5 * time.Second
	backlogTimeout  = 30 * time.Second
)

// backlog follows what a lane has at the broker. Between two measurements it goes by
// what the engine itself has sent and received.
type backlog struct {
	mu sync.Mutex
	// last is nil until there is something to say.
	last *BrokerBacklog
	// The backlog will be gone once received has reached tail.
	received, tail int64
	// lastTail is what tail was at the last call of settle.
	lastTail int64

	// measurer is set if the broker counts for itself, which it is asked to again after staleAt.
	measurer broker.Measurer
	staleAt  time.Time
}

// ticket returns how many messages the lane will have received before one that is sent now.
func (b *backlog) ticket() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tail = max(b.tail, b.received) + 1
	return b.tail - 1
}

// withdraw takes back a ticket whose message was not sent.
func (b *backlog) withdraw() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tail--
	b.lastTail = min(b.lastTail, b.tail)
}

// settle is called once a minute. If the lane has drained, what was sent before the last call will not come:
// a filter has skipped it, or another engine has it. With no measurement, nothing else would take it off the count.
func (b *backlog) settle(drained bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if drained && (b.last == nil || b.last.Measured.IsZero()) {
		b.received = max(b.received, b.lastTail)
	}
	b.lastTail = b.tail
}

func (b *backlog) receive(messages int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.received += messages
}

// before counts the messages that are ahead of a ticket, or with a negative one all of them.
func (b *backlog) before(ticket int64) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	if ticket < 0 || ticket > b.tail {
		ticket = b.tail
	}
	return int(max(ticket-b.received, 0))
}

// note takes a measurement, and reports whether it is the first in a row to fail.
func (b *backlog) note(messages int64, oldest time.Time, err error) (firstFailure bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil {
		b.last, b.tail = &BrokerBacklog{Oldest: oldest, Measured: time.Now()}, b.received+messages
		b.lastTail = min(b.lastTail, b.tail)
		return false
	}
	if b.last == nil {
		b.last = &BrokerBacklog{}
	}
	firstFailure, b.last.Error = b.last.Error == "", err.Error()
	return firstFailure
}

// refresh has the embedded broker count, for at most a fiftieth of the time.
func (b *backlog) refresh() {
	b.mu.Lock()
	began, measurer := time.Now(), b.measurer
	if measurer == nil || began.Before(b.staleAt) {
		b.mu.Unlock()
		return
	}
	b.staleAt = began.Add(backlogTimeout)
	b.mu.Unlock()
	b.note(measurer.Backlog(context.Background()))
	b.mu.Lock()
	defer b.mu.Unlock()
	b.staleAt = began.Add(max(time.Second, 50*time.Since(began)))
}

func (b *backlog) measureWith(consumer broker.Consumer) {
	b.mu.Lock()
	b.measurer, _ = consumer.(broker.Measurer)
	b.mu.Unlock()
	b.refresh()
}

func (b *backlog) status() *BrokerBacklog {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.last == nil {
		return nil
	}
	status := *b.last
	if status.Messages = max(b.tail-b.received, 0); status.Messages == 0 {
		status.Oldest = time.Time{}
	} else if !status.Oldest.IsZero() {
		status.AgeSeconds = seconds(time.Since(status.Oldest))
	}
	return &status
}

func seconds(d time.Duration) float64 { return max(d, 0).Round(time.Millisecond).Seconds() }

// watchBacklog keeps a lane's figures fresh until ctx ends.
func (e *Engine) watchBacklog(ctx context.Context, index int) {
	lane := e.settings.Lanes[index]
	for {
		measured, err := e.measure(ctx, lane)
		if ctx.Err() != nil {
			return
		}
		if e.backlogs[index].note(measured.Messages, measured.Oldest, err) {
			e.logger.Warn("the backlog at the broker cannot be measured; jobs go on", slog.String("lane", lane.Name), slog.Any("error", err))
		}
		select {
		case <-time.After(backlogInterval):
		case <-ctx.Done():
			return
		}
	}
}

// measure also places the queues that have been added.
func (e *Engine) measure(ctx context.Context, lane config.Lane) (position.Backlog, error) {
	ctx, cancel := context.WithTimeout(ctx, backlogTimeout)
	defer cancel()
	backlog, err := e.positions.Backlog(ctx, lane)
	if err == nil && backlog.Unplaced > 0 {
		err = e.place(ctx, lane)
	}
	return backlog, err
}
