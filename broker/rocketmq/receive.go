package rocketmq

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"
	"time"

	v2 "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
)

const (
	// pollTime is the shortest that the proxy allows. A poll that was given up
	// stays at the broker for that long, and up to 5.3.3 a redelivery waits for
	// the next poll.
	pollTime = 5 * time.Second
	// pollTimeout leaves time to transfer a batch of large bodies.
	pollTimeout = pollTime + broker.MinLease
	// anySource lets the proxy choose the broker.
	anySource = ""
)

// What a broker reads from one queue for one Receive, when the data is not in memory.
const (
	queueMessageCap = 8
	queueByteCap    = 64 << 10
	// storedOverhead is roughly what the broker stores beside a body.
	storedOverhead = 512
)

var (
	pollDuration  = durationpb.New(pollTime)
	leaseDuration = durationpb.New(broker.MinLease)
	// unparsable is the dry run's filter. Take care: the parser ignores text
	// after a whole expression, and what a filter does not match is skipped for
	// good. A server that forgave this one would match everything, and lose nothing.
	unparsable = filter{v2.FilterType_SQL, "(1 = 1"}
)

func (c *consumer) Receive(ctx context.Context, source string, limit int) (broker.Batch, error) {
	if limit < 1 {
		return broker.Batch{}, errors.New("the limit of a Receive must be 1 or more")
	}
	limit = min(limit, broker.MaxBatch)
	s := c.shared.session.Load()
	l, err := s.awaitLink(ctx)
	if err == nil {
		err = c.checkOrder(l)
	}
	if err != nil {
		return broker.Batch{}, c.broker.explain(ctx, c.about, err)
	}
	messages, err := l.poll(ctx, c.topic, source, c.filter, limit)
	batch := broker.Batch{More: len(messages) >= limit || reachedQueueCap(messages)}
	if len(messages) > 0 {
		// Messages in another order than the caller expects are left to lapse.
		if err := cmp.Or(s.noticeOrder(ctx, l, messages[0].GetSystemProperties().GetReceiptHandle()), c.checkOrder(l)); err != nil {
			return broker.Batch{}, c.broker.explain(ctx, c.about, err)
		}
		batch.Deliveries = make([]broker.Delivery, len(messages))
		for i, message := range messages {
			batch.Deliveries[i] = c.delivery(message, source)
		}
	}
	if err != nil {
		s.checkSoon()
		return batch, c.broker.explain(ctx, c.about, err)
	}
	c.broker.outage.end()
	return batch, nil
}

// dryRun tests the way to a broker without taking a message. The broker checks
// the topic and the group before the filter, so badFilter means that all is well.
func (b *Broker) dryRun(ctx context.Context, l *link, topic, source string) error {
	_, err := l.poll(ctx, b.resource(topic), source, unparsable.expression(), 1)
	return err
}

// poll also returns the messages that came before an error, since they are leased.
func (l *link) poll(ctx context.Context, topic *v2.Resource, source string, filter *v2.FilterExpression, limit int) ([]*v2.Message, error) {
	if err := ctx.Err(); err != nil {
		return nil, check(nil, err)
	}
	// The proxy refuses a call with a near deadline, so the caller's is kept from it.
	call, cancel := l.broker.prepare(context.WithoutCancel(ctx), l.clientID, pollTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	stream, err := l.proxy.ReceiveMessage(call, &v2.ReceiveMessageRequest{
		Group:              l.group,
		MessageQueue:       &v2.MessageQueue{Topic: topic, Broker: &v2.Broker{Name: source, Endpoints: l.proxy.accessPoint}},
		FilterExpression:   filter,
		BatchSize:          int32(limit), //nolint:gosec // At most MaxBatch.
		InvisibleDuration:  leaseDuration,
		LongPollingTimeout: pollDuration,
	})
	if err != nil {
		return nil, check(nil, err)
	}
	var (
		messages = make([]*v2.Message, 0, limit)
		answer   *v2.Status
		part     v2.ReceiveMessageResponse
	)
	for err = stream.RecvMsg(&part); err == nil; err = stream.RecvMsg(&part) {
		if message := part.GetMessage(); message != nil {
			messages = append(messages, message)
		} else if part.GetStatus() != nil {
			answer = part.GetStatus()
		}
	}
	switch {
	case !errors.Is(err, io.EOF):
		return messages, check(nil, err)
	case answer.GetCode() == v2.Code_MESSAGE_NOT_FOUND:
		return messages, nil
	default:
		return messages, check(answer, nil)
	}
}

// reachedQueueCap reports whether one more message like the others would have
// passed a queue's caps.
func reachedQueueCap(messages []*v2.Message) bool {
	for _, message := range messages {
		var count, bytes int
		for _, other := range messages {
			if other.GetSystemProperties().GetQueueId() == message.GetSystemProperties().GetQueueId() {
				count++
				bytes += len(other.GetBody()) + storedOverhead
			}
		}
		if count >= queueMessageCap || bytes+len(message.GetBody())+storedOverhead > queueByteCap {
			return true
		}
	}
	return false
}

func (c *consumer) delivery(message *v2.Message, source string) broker.Delivery {
	system := message.GetSystemProperties()
	body, damage := readBody(message, c.broker.maxBody)
	delivery := broker.Delivery{
		Message: broker.Message{
			ID:         system.GetMessageId(),
			Topic:      c.about.topic,
			Tag:        system.GetTag(),
			Keys:       system.GetKeys(),
			Properties: message.GetUserProperties(),
			Group:      system.GetMessageGroup(),
			Body:       body,
			Born:       timeOf(system.GetBornTimestamp()),
			Stored:     timeOf(system.GetStoreTimestamp()),
		},
		Receipt: broker.Receipt{MessageID: system.GetMessageId(), Handle: system.GetReceiptHandle(), First: system.GetReceiptHandle()},
		Attempt: max(1, int(system.GetDeliveryAttempt())),
		Revived: isFromRetryTopic(system.GetReceiptHandle()),
		Damage:  damage,
	}
	// Apache's proxy repeats it among the user's properties, which the protocol does not promise.
	if trace := system.GetTraceContext(); trace != "" {
		if delivery.Properties == nil {
			delivery.Properties = map[string]string{}
		}
		delivery.Properties[broker.PropertyTraceContext] = trace
	}
	if system != nil && system.Priority != nil {
		delivery.Priority = new(int(system.GetPriority()))
	}
	if c.order == config.OrderFIFO {
		// The proxy turns to another broker if it no longer knows the one that was asked for.
		from := cmp.Or(brokerOf(delivery.Receipt.Handle), source)
		delivery.Sequence = delivery.SequenceIn(from + "/" + strconv.Itoa(int(system.GetQueueId())))
	}
	return delivery
}

func timeOf(stamp *timestamppb.Timestamp) time.Time {
	if stamp == nil {
		return time.Time{}
	}
	return stamp.AsTime()
}
