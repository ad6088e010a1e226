package rocketmq

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// establish registers the group, fetches the routes and checks every topic.
func (s *session) establish(ctx context.Context) (*link, error) {
	b, topics := s.broker, slices.Sorted(maps.Keys(s.topics))
	first, err := b.proxies.pick(ctx)
	if err != nil {
		return nil, b.explain(ctx, subject{topics[0], s.group}, err)
	}
	var l *link
	failures := sideBySide(len(topics)+1, func(i int) (err error) {
		if i < len(topics) {
			return s.routes[topics[i]].refresh(ctx, b, first, s.clientID, topics[i])
		}
		l, err = b.register(ctx, s.clientID, s.group, s.topics)
		return err
	})
	if l == nil {
		// The proxy does not say which topic it objects to, but the routes do.
		culprit := slices.IndexFunc(failures, func(err error) bool { return err != nil })
		return nil, b.explain(ctx, subject{topics[culprit%len(topics)], s.group}, failures[culprit])
	}
	err = worst(sideBySide(len(topics), func(i int) error {
		routeFailure := failures[i]
		if routeFailure != nil && l.proxy != first {
			routeFailure = s.routes[topics[i]].refresh(ctx, b, l.proxy, s.clientID, topics[i])
		}
		if routeFailure != nil {
			return s.explainRoute(ctx, l, topics[i], routeFailure)
		}
		return s.checkBrokers(ctx, l, topics[i])
	}))
	if err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

// explainRoute asks the broker itself, which in local mode knows of a topic
// up to 10 s before the name server does.
func (s *session) explainRoute(ctx context.Context, l *link, topic string, failure error) error {
	if faultOf(failure) == topicUnknown {
		switch answer := s.broker.dryRun(ctx, l, topic, anySource); faultOf(answer) {
		case badFilter:
			return fmt.Errorf("the broker is still starting: the proxy has no route to topic %q yet", topic)
		case topicMissing:
			failure = answer
		default:
		}
	}
	return s.broker.explain(ctx, subject{topic, s.group}, failure)
}

// checkBrokers is content with one broker that is up, as long as none refuses.
func (s *session) checkBrokers(ctx context.Context, l *link, topic string) error {
	sources := s.routes[topic].sources()
	failures := sideBySide(len(sources), func(i int) error {
		answer := s.broker.dryRun(ctx, l, topic, sources[i])
		// An unclear answer passes, as other servers may word a bad filter differently.
		if kind := faultOf(answer); kind == badFilter || kind == unclear {
			s.broker.outage.end()
			return nil
		}
		return s.broker.explain(ctx, subject{topic, s.group}, answer)
	})
	if err := worst(failures); isRefusal(err) || !slices.Contains(failures, nil) {
		return err
	}
	return nil
}

// sideBySide runs count tasks at once and returns their errors in order.
func sideBySide(count int, task func(i int) error) []error {
	failures := make([]error, count)
	var running sync.WaitGroup
	for i := range count {
		running.Go(func() { failures[i] = task(i) })
	}
	running.Wait()
	return failures
}

// worst returns the first refusal, or else the first error.
func worst(failures []error) error {
	for _, err := range failures {
		if isRefusal(err) {
			return err
		}
	}
	return cmp.Or(failures...)
}
