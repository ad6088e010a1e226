package official

import (
	"context"
	"errors"
	"fmt"
	"time"

	rmq "github.com/apache/rocketmq-clients/golang/v5"

	"github.com/gantry/gantry/broker"
)

// Producer is the SDK's producer.
type Producer struct {
	sdk rmq.Producer
}

// NewProducer starts a producer, which takes a second. The topics must exist;
// it can send to others as well.
func NewProducer(endpoint string, topics ...string) (*Producer, error) {
	if len(topics) == 0 {
		return nil, errors.New("the SDK's producer never starts without a topic")
	}
	sdk, err := rmq.NewProducer(Config(endpoint, ""), rmq.WithTopics(topics...))
	if err == nil {
		err = sdk.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start the SDK's producer: %w", err)
	}
	return &Producer{sdk: sdk}, nil
}

// Send sends the message and returns the id that the SDK gave it.
func (p *Producer) Send(ctx context.Context, message broker.Message) (string, error) {
	receipts, err := p.sdk.Send(ctx, outgoingOf(message))
	if err != nil {
		return "", err
	}
	return receipts[0].MessageID, nil
}

// SendAt sends the message to a DELAY topic, for delivery at the given time.
func (p *Producer) SendAt(ctx context.Context, message broker.Message, at time.Time) error {
	outgoing := outgoingOf(message)
	outgoing.SetDelayTimestamp(at)
	_, err := p.sdk.Send(ctx, outgoing)
	return err
}

// SendRanked sends the message to a PRIORITY topic. A higher priority goes first.
func (p *Producer) SendRanked(ctx context.Context, message broker.Message, priority int32) error {
	outgoing := outgoingOf(message)
	if err := outgoing.SetPriority(priority); err != nil {
		return err
	}
	_, err := p.sdk.Send(ctx, outgoing)
	return err
}

func outgoingOf(message broker.Message) *rmq.Message {
	outgoing := &rmq.Message{Topic: message.Topic, Body: message.Body}
	if message.Tag != "" {
		outgoing.SetTag(message.Tag)
	}
	if message.Group != "" {
		outgoing.SetMessageGroup(message.Group)
	}
	outgoing.SetKeys(message.Keys...)
	for name, value := range message.Properties {
		outgoing.AddProperty(name, value)
	}
	return outgoing
}

// Close stops the producer.
func (p *Producer) Close() error { return p.sdk.GracefulStop() }
