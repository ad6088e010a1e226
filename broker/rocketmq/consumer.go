package rocketmq

import (
	"cmp"
	"context"
	"fmt"
	"time"

	v2 "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
)

// consumer reads one topic in one group.
type consumer struct {
	broker *Broker
	shared *group
	about  subject
	order  config.Order
	// These are the same in every request, which only reads them.
	topic, group *v2.Resource
	filter       *v2.FilterExpression
}

func (b *Broker) newConsumer(shared *group, topic string) *consumer {
	s := shared.session.Load()
	return &consumer{
		broker: b, shared: shared, about: subject{topic, s.group}, order: s.orderOf(topic),
		topic: b.resource(topic), group: b.resource(s.group), filter: s.topics[topic].expression(),
	}
}

func (c *consumer) Sources() []string {
	return c.shared.session.Load().routes[c.about.topic].sources()
}

func (c *consumer) MaxAttempts() int {
	return c.shared.session.Load().state.Load().link.maxAttempts
}

// Renew is never retried here: if a lost call took effect, a second one with
// the same handle would fork the message into two deliveries.
func (c *consumer) Renew(ctx context.Context, receipt broker.Receipt, lease time.Duration) (broker.Receipt, error) {
	err := c.call(ctx, func(ctx context.Context, through *proxy) error {
		answer, err := through.ChangeInvisibleDuration(ctx, &v2.ChangeInvisibleDurationRequest{
			Group: c.group, Topic: c.topic, MessageId: receipt.MessageID, ReceiptHandle: receipt.Handle,
			InvisibleDuration: durationpb.New(min(max(lease, 0), broker.MaxLease)),
			// From 5.5 on, a lease that then lapses costs no delivery attempt.
			Suspend: new(true),
		})
		if err := check(answer.GetStatus(), err); err != nil {
			return err
		}
		if answer.GetReceiptHandle() == "" {
			return fmt.Errorf("%s: the proxy renewed a lease but gave no new handle", c.about)
		}
		receipt.Handle = repairHandle(answer.GetReceiptHandle())
		return nil
	})
	return receipt, err
}

// DeadLetter uses the first handle, which works even after its lease. In local
// mode a renewed one points at the first message that the broker ever stored.
func (c *consumer) DeadLetter(ctx context.Context, receipt broker.Receipt) error {
	return c.call(ctx, func(ctx context.Context, through *proxy) error {
		answer, err := through.ForwardMessageToDeadLetterQueue(ctx, &v2.ForwardMessageToDeadLetterQueueRequest{
			Group: c.group, Topic: c.topic, MessageId: receipt.MessageID, ReceiptHandle: cmp.Or(receipt.First, receipt.Handle),
		})
		return check(answer.GetStatus(), err)
	})
}

// call makes one request about a lease. Those work at any proxy, with or without a link.
func (c *consumer) call(ctx context.Context, request func(context.Context, *proxy) error) error {
	s := c.shared.session.Load()
	through, err := s.anyProxy(ctx)
	if err == nil {
		call, cancel := c.broker.prepare(ctx, s.clientID, callTimeout)
		defer cancel()
		err = request(call, through)
	}
	if err == nil {
		return nil
	}
	if faultOf(err) == proxyAway {
		s.checkSoon()
	}
	return c.broker.explain(ctx, c.about, err)
}
