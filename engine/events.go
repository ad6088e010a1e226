package engine

import (
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/gantry/gantry"
)

const (
	// maxBacklog is how far a subscriber may fall behind before it misses events.
	maxBacklog = 1 << 16
	// lastEventsWait keeps a stalled subscriber from stalling a stop.
	lastEventsWait = 500 * time.Millisecond
)

// Subscribe has observe called with each event, in order, on a goroutine of
// its own, until cancel is called or the engine has stopped. Subscribe before
// Start to see every event. A subscriber that is 65,536 events behind misses
// further ones; it never slows a job.
func (e *Engine) Subscribe(observe func(gantry.Event)) (cancel func()) {
	s := &subscriber{observe: func(event gantry.Event) {
		defer func() {
			if reason := recover(); reason != nil {
				e.logger.Error("a subscriber panicked", "event", event.Kind, "panic", fmt.Sprint(reason), "stack", string(debug.Stack()))
			}
		}()
		observe(event)
	}}
	e.events.mu.Lock()
	defer e.events.mu.Unlock()
	e.events.subscribers = append(e.events.subscribers, s)
	return func() {
		e.events.mu.Lock()
		defer e.events.mu.Unlock()
		s.backlog = nil
		s.retire()
		e.events.subscribers = slices.DeleteFunc(e.events.subscribers, func(other *subscriber) bool { return other == s })
	}
}

type eventStream struct {
	mu          sync.Mutex
	subscribers []*subscriber
}

type subscriber struct {
	observe func(gantry.Event)
	backlog []gantry.Event
	spare   []gantry.Event
	// wake is set while it has a goroutine, which closes finished at its end. One goroutine
	// serves from the first event on, since growing a new one's stack costs more than the events do.
	wake, finished chan struct{}
}

// retire has the goroutine end once it is through the backlog.
func (s *subscriber) retire() {
	if s.wake != nil {
		close(s.wake)
		s.wake = nil
	}
}

func (stream *eventStream) publish(events []gantry.Event) {
	if len(events) == 0 {
		return
	}
	stream.mu.Lock()
	defer stream.mu.Unlock()
	for _, s := range stream.subscribers {
		s.backlog = append(s.backlog, events[:min(len(events), maxBacklog-len(s.backlog))]...)
		if s.wake == nil {
			s.wake, s.finished = make(chan struct{}, 1), make(chan struct{})
			go stream.feed(s, s.wake)
		}
		select {
		case s.wake <- struct{}{}:
		default:
		}
	}
}

func (stream *eventStream) feed(s *subscriber, wake <-chan struct{}) {
	defer close(s.finished)
	for range wake {
		stream.mu.Lock()
		events := s.backlog
		s.backlog, s.spare = s.spare[:0], events
		stream.mu.Unlock()
		for _, event := range events {
			s.observe(event)
		}
	}
}

// close lets subscribers see the last events.
func (stream *eventStream) close() {
	stream.mu.Lock()
	var busy []chan struct{}
	for _, s := range stream.subscribers {
		if s.retire(); s.finished != nil {
			busy = append(busy, s.finished)
		}
	}
	stream.subscribers = nil
	stream.mu.Unlock()

	deadline := time.NewTimer(lastEventsWait)
	defer deadline.Stop()
	for _, finished := range busy {
		select {
		case <-finished:
		case <-deadline.C:
			return
		}
	}
}
