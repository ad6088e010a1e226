package rocketmq

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/gantry/gantry/broker"
)

// group is what the consumers of one group share. A later Subscribe replaces
// the session by one that lists the new topics too.
type group struct {
	session atomic.Pointer[session]
}

// Subscribe checks the subscriptions with the brokers and returns their
// consumers. After an error nothing has changed. A mistake in an SQL filter
// shows at the first Receive, since RocketMQ has no other call that parses one.
func (b *Broker) Subscribe(ctx context.Context, subscriptions []broker.Subscription) ([]broker.Consumer, error) {
	ctx, cancel := b.untilClosed(ctx)
	defer cancel()
	select {
	case b.subscribing <- struct{}{}:
		defer func() { <-b.subscribing }()
	case <-ctx.Done():
		return nil, cmp.Or(b.closedError(), ctx.Err())
	}
	if err := b.closedError(); err != nil {
		return nil, err
	}

	sessions, err := b.plan(subscriptions)
	if err != nil {
		return nil, err
	}
	links := make([]*link, len(sessions))
	err = worst(sideBySide(len(sessions), func(i int) (err error) {
		links[i], err = sessions[i].establish(ctx)
		return err
	}))
	for i, s := range sessions {
		if err == nil {
			b.install(s, links[i])
		} else if links[i] != nil {
			links[i].close()
		}
	}
	if err != nil {
		return nil, err
	}
	consumers := make([]broker.Consumer, len(subscriptions))
	for i, subscription := range subscriptions {
		consumers[i] = b.newConsumer(b.groups[subscription.Group], subscription.Topic)
	}
	return consumers, nil
}

// plan makes a session for each group that the subscriptions name.
func (b *Broker) plan(subscriptions []broker.Subscription) ([]*session, error) {
	wanted := map[string]filters{}
	for _, subscription := range subscriptions {
		if err := cmp.Or(broker.ValidateTopic(subscription.Topic), broker.ValidateGroup(subscription.Group)); err != nil {
			return nil, refused("%w", err)
		}
		filter, err := filterOf(subscription)
		if err != nil {
			return nil, err
		}
		topics := wanted[subscription.Group]
		if topics == nil {
			topics = filters{}
			wanted[subscription.Group] = topics
			if known := b.groups[subscription.Group]; known != nil {
				maps.Copy(topics, known.session.Load().topics)
			}
		}
		if other, ok := topics[subscription.Topic]; ok && other != filter {
			return nil, refused("%s has two filters, %q and %q, and each would lose the other's messages; give each its own group",
				subject{subscription.Topic, subscription.Group}, other.text, filter.text)
		}
		topics[subscription.Topic] = filter
	}
	var sessions []*session
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		sessions = append(sessions, b.newSession(name, wanted[name]))
	}
	return sessions, nil
}

func (b *Broker) install(s *session, first *link) {
	s.start(first)
	if b.groups[s.group] == nil {
		b.groups[s.group] = &group{}
	}
	if old := b.groups[s.group].session.Swap(s); old != nil {
		old.close()
	}
}
