package official

import (
	"context"
	"errors"
	"fmt"
	"time"

	rmq "github.com/apache/rocketmq-clients/golang/v5"
	v2 "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"

	"github.com/gantry/gantry/broker"
)

// shortestPoll is the least that the proxy waits on an empty topic.
const shortestPoll = 5 * time.Second

// Consumer is the SDK's SimpleConsumer on every message of one topic.
type Consumer struct {
	// SDK is there for what Take does not cover.
	SDK rmq.SimpleConsumer
}

// NewConsumer starts a consumer, which takes a second.
func NewConsumer(endpoint, topic, group string) (*Consumer, error) {
	sdk, err := rmq.NewSimpleConsumer(Config(endpoint, group),
		rmq.WithSimpleAwaitDuration(shortestPoll),
		rmq.WithSimpleSubscriptionExpressions(map[string]*rmq.FilterExpression{topic: rmq.SUB_ALL}))
	if err == nil {
		err = sdk.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start the SDK's consumer: %w", err)
	}
	return &Consumer{SDK: sdk}, nil
}

// Take receives once and acknowledges what came. An empty poll takes 5 s or
// more and is no error. Each call asks one broker: the SDK steps through the
// topic's queues, so it takes a call per queue to be sure of them all.
func (c *Consumer) Take(ctx context.Context) ([]broker.Delivery, error) {
	views, err := c.SDK.Receive(ctx, broker.MaxBatch, broker.MinLease)
	if status, ok := errors.AsType[*rmq.ErrRpcStatus](err); ok && status.GetCode() == int32(v2.Code_MESSAGE_NOT_FOUND) {
		return nil, nil
	}
	deliveries := make([]broker.Delivery, len(views))
	for i, view := range views {
		deliveries[i] = broker.Delivery{
			Message: broker.Message{
				ID: view.GetMessageId(), Topic: view.GetTopic(), Keys: view.GetKeys(),
				Properties: view.GetProperties(), Body: view.GetBody(),
			},
			Attempt: int(view.GetDeliveryAttempt()),
		}
		if tag := view.GetTag(); tag != nil {
			deliveries[i].Tag = *tag
		}
		err = errors.Join(err, c.SDK.Ack(ctx, view))
	}
	return deliveries, err
}

// Close stops the consumer.
func (c *Consumer) Close() error { return c.SDK.GracefulStop() }
