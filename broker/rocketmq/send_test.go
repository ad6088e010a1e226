package rocketmq_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha1"
	"fmt"
	"testing"
	"time"

	v2 "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/metadata"

	"github.com/gantry/gantry/broker"
)

var job = broker.Message{Topic: "jobs", Body: []byte("x")}

func TestSendKeepsItsIDOverRetries(t *testing.T) {
	t.Parallel()
	ids := make(chan string, 3)
	m := startMock(t, &mockProxy{send: func(_ context.Context, message *v2.Message) *v2.Status {
		if ids <- message.GetSystemProperties().GetMessageId(); len(ids) < cap(ids) {
			return &v2.Status{Code: v2.Code_TOO_MANY_REQUESTS}
		}
		return ok
	}})
	id, err := connect(t, m.settings()).Send(t.Context(), job)
	require.NoError(t, err)
	assert.Equal(t, []string{id, id, id}, []string{<-ids, <-ids, <-ids})
}

func TestSendDoesNotRepeatAMistake(t *testing.T) {
	t.Parallel()
	for code, want := range map[v2.Code]error{
		v2.Code_MESSAGE_BODY_TOO_LARGE:       broker.ErrTooLarge,
		v2.Code_ILLEGAL_MESSAGE_PROPERTY_KEY: broker.ErrInvalidMessage,
		v2.Code_FORBIDDEN:                    broker.ErrRefused,
	} {
		calls := make(chan struct{}, 3)
		m := startMock(t, &mockProxy{send: func(context.Context, *v2.Message) *v2.Status {
			calls <- struct{}{}
			return &v2.Status{Code: code}
		}})
		_, err := connect(t, m.settings()).Send(t.Context(), job)
		require.ErrorIs(t, err, want)
		assert.Len(t, calls, 1)
	}
}

func TestSendTellsARefusedTopicFromOtherRefusals(t *testing.T) {
	t.Parallel()
	refusing := func(answer *v2.Status) broker.Broker {
		return connect(t, startMock(t, &mockProxy{send: func(context.Context, *v2.Message) *v2.Status { return answer }}).settings())
	}
	wrongType := &v2.Status{Code: v2.Code_MESSAGE_PROPERTY_CONFLICT_WITH_TYPE}
	for want, answer := range map[string]*v2.Status{
		"does not exist":          {Code: v2.Code_INTERNAL_SERVER_ERROR, Message: "topic[jobs] not exist, apply first please!"},
		"takes no plain messages": wrongType,
		"no permission":           {Code: v2.Code_FORBIDDEN},
		"is not allowed":          {Code: v2.Code_ILLEGAL_TOPIC},
	} {
		_, err := refusing(answer).Send(t.Context(), job)
		requireRefused(t, err, want, job.Topic)
		require.ErrorIs(t, err, broker.ErrTopicRefused)
	}

	_, err := refusing(&v2.Status{Code: v2.Code_UNAUTHORIZED}).Send(t.Context(), job)
	requireRefused(t, err, "access key")
	require.NotErrorIs(t, err, broker.ErrTopicRefused)

	_, err = refusing(wrongType).Send(t.Context(), broker.Message{Topic: job.Topic, Group: "g", Body: job.Body})
	require.ErrorIs(t, err, broker.ErrInvalidMessage)
	require.NotErrorIs(t, err, broker.ErrRefused)
}

func TestCallsAreSignedAndSecretsHidden(t *testing.T) {
	t.Parallel()
	headers := make(chan metadata.MD, 1)
	settings := startMock(t, &mockProxy{send: func(ctx context.Context, message *v2.Message) *v2.Status {
		assert.Equal(t, "instance", message.GetTopic().GetResourceNamespace())
		got, _ := metadata.FromIncomingContext(ctx)
		headers <- got
		return &v2.Status{Code: v2.Code_UNAUTHORIZED, Message: "t0ken has expired"}
	}}).settings()
	settings.Namespace, settings.AccessKey, settings.SecretKey, settings.SecurityToken = "instance", "app", "s3cret", "t0ken"

	_, err := connect(t, settings).Send(metadata.AppendToOutgoingContext(t.Context(), "callers-own", "x"), job)
	requireRefused(t, err, "[hidden] has expired")
	got := <-headers
	assert.Equal(t, []string{"instance"}, got["x-mq-namespace"])
	assert.Equal(t, []string{"t0ken"}, got["x-mq-session-token"])
	assert.NotContains(t, got, "callers-own")
	stamp := got["x-mq-date-time"][0]
	signed, err := time.Parse("20060102T150405Z", stamp)
	require.NoError(t, err)
	assert.WithinDuration(t, time.Now(), signed, time.Minute)
	mac := hmac.New(sha1.New, []byte("s3cret"))
	mac.Write([]byte(stamp))
	assert.Equal(t, fmt.Sprintf("MQv2-HMAC-SHA1 Credential=app, SignedHeaders=x-mq-date-time, Signature=%X", mac.Sum(nil)), got["authorization"][0])
}
