package rocketmq

import (
	"context"
	"errors"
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
		if attempt == sendAttempts || !worthResending(err) || !pause(ctx, time.Duration(attempt)*retryInterval) {
			return "", b.explain(ctx, subject{topic: message.Topic}, blameGroup(message, err))
		}
	}
}

func (b *Broker) sendOnce(ctx context.Context, request *v2.SendMessageRequest) error {
	through, err := b.proxies.pick(ctx)
	if err != nil {
		return err
	}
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
	if err == nil {
		b.outage.end()
	} else if faultOf(err) == proxyAway && contextError(ctx) == nil {
		b.proxies.demote(through)
	}
	return err
}

// blameGroup puts a mismatch of types down to a message that has asked for a
// FIFO topic, since the same topic may well take plain ones.
func blameGroup(message broker.Message, err error) error {
	if failure, ok := errors.AsType[*callError](err); ok && failure.fault == typeMismatch && message.Group != "" {
		return &callError{fault: badMessage, code: failure.code, text: failure.text}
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
		MessageType:   v2.MessageType_NORMAL,
		BodyEncoding:  v2.Encoding_IDENTITY,
		BornTimestamp: timestamppb.Now(),
	}
	if message.Tag != "" {
		system.Tag = &message.Tag
	}
	if message.Group != "" {
		system.MessageType, system.MessageGroup = v2.MessageType_FIFO, &message.Group
	}
	return &v2.Message{Topic: b.resource(message.Topic), SystemProperties: system, UserProperties: message.Properties, Body: message.Body}
}
