package rocketmq

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// upkeepInterval paces heartbeats and route refreshes.
	upkeepInterval = 5 * time.Second
	// retryInterval paces attempts to register again.
	retryInterval = 200 * time.Millisecond
	// refusedInterval does so while a person is needed.
	refusedInterval = time.Second
	// linkPatience is how long a Receive waits for a link before it fails.
	linkPatience = 2 * time.Second
)

// session keeps one group registered at a proxy, and its routes fresh. It lists
// all the group's topics, since the proxy drops those that a client leaves out.
type session struct {
	broker   *Broker
	clientID string
	group    string
	topics   filters
	routes   map[string]*route

	state   atomic.Pointer[linkState]
	suspect chan struct{}
	stop    context.CancelFunc
	running sync.WaitGroup
}

// linkState is the newest link, live or not, and why there is no newer one.
type linkState struct {
	link    *link
	failure error
	// replaced is closed when there is a newer state.
	replaced chan struct{}
}

func (b *Broker) newSession(group string, topics filters) *session {
	s := &session{
		broker: b, clientID: newClientID(), group: group, topics: topics,
		routes: map[string]*route{}, suspect: make(chan struct{}, 1),
	}
	for topic := range topics {
		s.routes[topic] = &route{}
	}
	return s
}

// start takes over the first link.
func (s *session) start(first *link) {
	s.state.Store(&linkState{link: first, replaced: make(chan struct{})})
	ctx, stop := context.WithCancel(s.broker.life)
	s.stop = stop
	s.running.Go(func() {
		for current := first; current != nil; current = s.reopen(ctx, current) {
			s.maintain(ctx, current)
		}
	})
}

func (s *session) close() {
	s.stop()
	s.running.Wait()
}

// maintain returns when the link or the session has ended, and closes the link.
func (s *session) maintain(ctx context.Context, l *link) {
	var upkeep sync.WaitGroup
	upkeep.Go(func() { s.sendHeartbeats(l) })
	upkeep.Go(func() {
		for pause(l.alive, upkeepInterval) {
			for topic, route := range s.routes {
				// A failure leaves the old route, which is the best guess at where the brokers will be.
				_ = route.refresh(l.alive, s.broker, l.proxy, s.clientID, topic)
			}
		}
	})
	select {
	case <-ctx.Done():
	case <-l.alive.Done():
	}
	l.close()
	upkeep.Wait()
}

func (s *session) sendHeartbeats(l *link) {
	for pause(l.alive, retryInterval) {
		select {
		case <-l.alive.Done():
			return
		case <-s.suspect:
		case <-time.After(upkeepInterval):
		}
		// After any other failure Receive may well work, and reports it if not.
		switch err := l.heartbeat(); faultOf(err) {
		case proxyAway:
			s.broker.proxies.demote(l.proxy)
			l.drop(err)
		case sessionLost:
			l.drop(err)
		default:
		}
	}
}

// checkSoon brings the next heartbeat forward. A proxy that has forgotten the
// client fails Receive with an internal error; only a heartbeat gets a clear answer.
func (s *session) checkSoon() {
	select {
	case s.suspect <- struct{}{}:
	default:
	}
}

// reopen returns a new link, or nil when the session has ended.
func (s *session) reopen(ctx context.Context, lost *link) *link {
	if ctx.Err() != nil {
		return nil
	}
	b, about := s.broker, subject{slices.Min(slices.Collect(maps.Keys(s.topics))), s.group}
	failure := b.explain(ctx, about, context.Cause(lost.alive))
	b.logger.Warn("lost the RocketMQ proxy", "group", s.group, "proxy", lost.proxy.address, "error", failure)
	s.publish(lost, failure)
	for wait := retryInterval; pause(ctx, wait); {
		next, err := b.register(ctx, s.clientID, s.group, s.topics)
		if err == nil {
			b.logger.Info("reconnected to RocketMQ", "group", s.group, "proxy", next.proxy.address)
			s.publish(next, nil)
			return next
		}
		failure, wait = b.explain(ctx, about, err), retryInterval
		if isRefusal(failure) || faultOf(err) == groupUnknown {
			wait = refusedInterval
		}
		s.publish(lost, failure)
	}
	return nil
}

func (s *session) publish(l *link, failure error) {
	close(s.state.Swap(&linkState{link: l, failure: failure, replaced: make(chan struct{})}).replaced)
}

// awaitLink returns a live link. It rides out a short break, so that fetching
// resumes the moment that the proxy is back.
func (s *session) awaitLink(ctx context.Context) (*link, error) {
	var patience <-chan time.Time
	for {
		state := s.state.Load()
		if state.link.alive.Err() == nil {
			return state.link, nil
		}
		if patience == nil {
			patience = time.After(linkPatience)
		}
		select {
		case <-state.replaced:
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-s.broker.life.Done():
			return nil, errClosed
		case <-patience:
			if state.failure == nil {
				return nil, context.Cause(state.link.alive)
			}
			return nil, state.failure
		}
	}
}

// anyProxy serves the calls that need no registration.
func (s *session) anyProxy(ctx context.Context) (*proxy, error) {
	if l := s.state.Load().link; l.alive.Err() == nil {
		return l.proxy, nil
	}
	return s.broker.proxies.pick(ctx)
}
