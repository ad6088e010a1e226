package rocketmq

import (
	"context"
	"fmt"

	v2 "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
)

// orderOf puts the group first, since a FIFO group ignores priorities.
func (s *session) orderOf(topic string) config.Order {
	switch {
	case s.state.Load().link.fifo.Load():
		return config.OrderFIFO
	case s.routes[topic].isPriority.Load():
		return config.OrderPriority
	default:
		return ""
	}
}

// Order is what RocketMQ said at Subscribe, whatever the subscription wished.
func (c *consumer) Order() config.Order { return c.order }

// checkOrder refuses a group whose FIFO flag is no longer that of Subscribe.
func (c *consumer) checkOrder(l *link) error {
	fifo := l.fifo.Load()
	if fifo == (c.order == config.OrderFIFO) {
		return nil
	}
	change := "is no longer"
	if fifo {
		change = "has become"
	}
	return refused("group %q %s a FIFO group; restart the engine", c.about.group, change)
}

// noticeOrder asks for the group's settings again if a handle contradicts them.
// The proxy follows a new FIFO flag by itself, and does not tell its clients.
func (s *session) noticeOrder(ctx context.Context, l *link, handle string) error {
	if fifo, known := isFIFO(handle); !known || fifo == l.fifo.Load() {
		return nil
	}
	fresh, err := s.broker.register(ctx, newClientID(), s.group, s.topics)
	if err != nil {
		return err
	}
	defer fresh.close()
	l.fifo.Store(fresh.fifo.Load())
	return nil
}

// typeOf is the type of topic that takes the message.
func typeOf(message broker.Message) v2.MessageType {
	switch {
	case message.Group != "":
		return v2.MessageType_FIFO
	case message.Priority != nil:
		return v2.MessageType_PRIORITY
	default:
		return v2.MessageType_NORMAL
	}
}

// checkPriorityTopic is for servers before 5.4, which would store the message
// and drop its priority. It asks once for each topic that passes.
func (b *Broker) checkPriorityTopic(ctx context.Context, through *proxy, topic string) error {
	if _, known := through.priorityTopics.Load(topic); known {
		return nil
	}
	queues, err := b.queryRoute(ctx, through, b.producerID, topic)
	if err != nil {
		return err
	}
	switch kind := kindOf(queues); kind {
	case v2.MessageType_PRIORITY:
		through.priorityTopics.Store(topic, true)
	case v2.MessageType_MESSAGE_TYPE_UNSPECIFIED: // The answer to the send says more.
	default:
		return &callError{fault: typeMismatch, code: "QueryRoute", text: "its type is " + kind.String()}
	}
	return nil
}

// blameType puts a mismatch of types down to a message that has asked for a FIFO
// or PRIORITY topic, since the same topic may well take plain ones. It is nil otherwise.
func (b *Broker) blameType(message broker.Message, err error) error {
	if faultOf(err) != typeMismatch {
		return nil
	}
	cause := map[v2.MessageType]string{
		v2.MessageType_FIFO:     "a message group needs a FIFO topic",
		v2.MessageType_PRIORITY: "a priority needs a PRIORITY topic, on RocketMQ 5.4 or later",
	}[typeOf(message)]
	if cause == "" {
		return nil
	}
	return fmt.Errorf("%w: %s, and %s is not one (%s); leave it out, or send to another topic",
		broker.ErrInvalidMessage, cause, subject{topic: message.Topic}, b.signer.hide(err.Error()))
}
