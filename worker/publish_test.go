package worker_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/worker"
)

const chosenTopic = "{{ properties.to }}"

// outbox is a broker that answers every send with err.
type outbox struct {
	sent []broker.Message
	err  error
}

func (o *outbox) publisher(t *testing.T, settings config.Publish) gantry.Handler {
	t.Helper()
	handler, err := worker.New(config.Config{Worker: config.Worker{Publish: &settings}}, worker.Options{Send: func(_ context.Context, message broker.Message) (string, error) {
		o.sent = append(o.sent, message)
		return message.ID, o.err
	}})
	require.NoError(t, err)
	return handler
}

func jobFor(topic string) *gantry.Job {
	job := newJob("x", io.Discard)
	job.Properties = map[string]string{"to": topic}
	return job
}

func TestPublishSendsTheMessageOn(t *testing.T) {
	var (
		out    outbox
		result bytes.Buffer
	)
	handler, job := out.publisher(t, config.Publish{Topic: chosenTopic}), newJob("\x00\xff", &result)
	job.Tag, job.Keys = "pdf", []string{"a", "b"}
	job.Properties = map[string]string{"to": "orders", "Gantry-At": "1736042400", "gantry-delay": "1s", "gantry-key": " k "}
	require.NoError(t, handler.Handle(t.Context(), job))

	id := out.sent[0].ID
	assert.Regexp(t, `^01[0-9A-F]{32}$`, id)
	assert.Equal(t, id+"\n", result.String())
	assert.Equal(t, broker.Message{
		ID: id, Topic: "orders", Tag: "pdf", Keys: job.Keys, Body: job.Body, Properties: map[string]string{"to": "orders", "gantry-key": " k "},
	}, out.sent[0])
	assert.Len(t, job.Properties, 4, "the job's own are shared between attempts")

	job.Attempt++
	require.NoError(t, handler.Handle(t.Context(), job))
	job.Replay++
	require.NoError(t, handler.Handle(t.Context(), job))
	assert.Equal(t, id, out.sent[1].ID)
	assert.NotEqual(t, id, out.sent[2].ID)
}

func TestPublishRefusesBadDestinations(t *testing.T) {
	var out outbox
	open := out.publisher(t, config.Publish{Topic: chosenTopic})
	for topic, want := range map[string]string{
		"": "is empty", "a b": "characters", "bulk": "go round", "urgent": "go round",
		"TBW102": "reserved", "%DLQ%g": "reserved", "%RETRY%g_bulk": "reserved", "rmq_sys_wheel_timer": "reserved",
	} {
		err := open.Handle(t.Context(), jobFor(topic))
		assertOutcome(t, gantry.OutcomeFail, err)
		assert.ErrorContains(t, err, want)
	}
	_, err := handle(t, open, "x")
	assertOutcome(t, gantry.OutcomeFail, err)
	assert.ErrorContains(t, err, "properties.to")

	narrow := out.publisher(t, config.Publish{Topic: chosenTopic, AllowTopics: []string{"mail", "orders-*"}})
	assert.ErrorContains(t, narrow.Handle(t.Context(), jobFor("mailbox")), "allow_topics")
	assert.Empty(t, out.sent)
	assert.NoError(t, narrow.Handle(t.Context(), jobFor("mail")))
	assert.NoError(t, narrow.Handle(t.Context(), jobFor("orders-eu")))
}

func TestPublishBlamesTheRightParty(t *testing.T) {
	noTopic := fmt.Errorf("%w: it does not exist", broker.ErrTopicRefused)
	for _, c := range []struct {
		topic string
		err   error
		want  gantry.Outcome
		alarm bool
	}{
		{chosenTopic, noTopic, gantry.OutcomeFail, false},
		{"orders", noTopic, gantry.OutcomeBusy, true},
		{chosenTopic, fmt.Errorf(`%w: topic "orders": the access key was rejected`, broker.ErrRefused), gantry.OutcomeBusy, true},
		{chosenTopic, errors.New(`topic "orders": the proxy cannot reach the broker`), gantry.OutcomeBusy, false},
		{chosenTopic, broker.ErrInvalidMessage, gantry.OutcomeFail, false},
	} {
		out := outbox{err: c.err}
		err := out.publisher(t, config.Publish{Topic: c.topic}).Handle(t.Context(), jobFor("orders"))
		assertOutcome(t, c.want, err)
		assert.Equal(t, c.alarm, errors.Is(err, gantry.ErrMisconfigured), err)
	}
}
