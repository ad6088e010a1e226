package rocketmq

import (
	"context"
	"time"

	v2 "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/gantry/gantry/broker"
)

const (
	sendAttempts = 3
	// sendTimeout leaves time to upload the largest body.
	sendTimeout = 2 * callTimeout
)

// Send stores the message and returns its id. It tries up to three times, with
// the same id, so that a consumer can recognise a second copy.
func (b *Broker) Send(ctx context.Context, message broker.Message) (string, error) {
	if err := message.Validate(); err != nil {
		return "", err
	}
	if message.ID == "" {
		message.ID = broker.NewID()
	}
	// Always one message: in local mode 5.3.3 mixes up the properties of a batch.
	request := &v2.SendMessageRequest{Messages: []*v2.Message{b.outgoing(message)}}
	for attempt := 1; ; attempt++ {
		err := b.sendOnce(ctx, request)
		if err == nil {
			return message.ID, nil
		}
		if misfit := b.blameType(message, err); misfit != nil {
			return "", misfit
		}
		if attempt == sendAttempts || !worthResending(err) || !pause(ctx, time.Duration(attempt)*retryInterval) {
			return "", b.explain(ctx, subject{topic: message.Topic}, err)
		}
	}
}

func (b *Broker) sendOnce(ctx context.Context, request *v2.SendMessageRequest) error {
	through, err := b.proxies.pick(ctx)
	if err != nil {
		return err
	}
	if message := request.GetMessages()[0]; message.GetSystemProperties().GetMessageType() == v2.MessageType_PRIORITY {
		err = b.checkPriorityTopic(ctx, through, message.GetTopic().GetName())
	}
	if err == nil {
		err = b.sendThrough(ctx, through, request)
	}
	if err == nil {
		b.outage.end()
	} else if faultOf(err) == proxyAway && contextError(ctx) == nil {
		b.proxies.demote(through)
	}
	return err
}

func (b *Broker) sendThrough(ctx context.Context, through *proxy, request *v2.SendMessageRequest) error {
	call, cancel := b.prepare(ctx, b.producerID, sendTimeout)
	defer cancel()
	answer, err := through.SendMessage(call, request)
	err = check(answer.GetStatus(), err)
	// An entry's status has the reason, where the overall one has only the code.
	for _, entry := range answer.GetEntries() {
		if failure := check(entry.GetStatus(), nil); failure != nil {
			err = failure
		}
	}
	return err
}

func worthResending(err error) bool {
	kind := faultOf(err)
	return !isRefusal(err) && (kind == unclear || kind == proxyAway || kind == brokerAway)
}

func (b *Broker) outgoing(message broker.Message) *v2.Message {
	system := &v2.SystemProperties{
		MessageId:     message.ID,
		Keys:          message.Keys,
		MessageType:   typeOf(message),
		BodyEncoding:  v2.Encoding_IDENTITY,
		BornTimestamp: timestamppb.Now(),
	}
	if message.Tag != "" {
		system.Tag = &message.Tag
	}
	if message.Group != "" {
		system.MessageGroup = &message.Group
	}
	if message.Priority != nil {
		system.Priority = new(int32(*message.Priority)) //nolint:gosec // Validate has checked it.
	}
	return &v2.Message{Topic: b.resource(message.Topic), SystemProperties: system, UserProperties: message.Properties, Body: message.Body}
}
