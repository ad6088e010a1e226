package worker

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/template"
	"github.com/gantry/gantry/internal/tracecontext"
)

type sendFunc = func(context.Context, broker.Message) (string, error)

// publishWorker sends each message on to another topic. Its result is the id of
// the new message.
type publishWorker struct {
	settings config.Publish
	lanes    []config.Lane
	topic    *template.Template
	send     sendFunc
}

func newPublishWorker(settings config.Publish, lanes []config.Lane, send sendFunc) (gantry.Handler, error) {
	if send == nil {
		return nil, settingError("worker.publish", "there is no broker to send with", "set worker.Options.Send")
	}
	return &publishWorker{settings: settings, lanes: lanes, topic: checked(template.Parse(settings.Topic)), send: send}, nil
}

// Handle returns once the broker has stored the new message.
func (w *publishWorker) Handle(ctx context.Context, job *gantry.Job) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	topic, err := w.topic.Text(template.NewScope(job))
	if err == nil {
		topic = strings.TrimSpace(topic)
		err = w.settings.CheckDestination(topic, w.lanes)
	}
	if err != nil {
		return gantry.Fail(fmt.Errorf("worker.publish.topic: %w", err))
	}
	message := broker.Message{
		ID: messageID(idempotencyKey(job)), Topic: topic, Tag: job.Tag, Keys: job.Keys, Properties: withoutSpent(job.Properties), Body: job.Body,
	}
	tracecontext.From(ctx).Stamp(&message)
	id, err := w.send(ctx, message)
	if err != nil {
		return w.outcome(ctx, topic, err)
	}
	result := resultSink{result: job.Result()}
	_, _ = result.Write([]byte(id + "\n"))
	return result.err
}

func (w *publishWorker) outcome(ctx context.Context, topic string, err error) error {
	failed := fmt.Errorf("cannot publish to %s: %w", topic, err)
	_, fixedTopic := w.topic.Constant()
	switch cause := context.Cause(ctx); {
	case errors.Is(err, broker.ErrInvalidMessage):
		return gantry.Fail(failed)
	case errors.Is(err, broker.ErrTopicRefused) && !fixedTopic:
		// The message chose the topic, and must not hold up those for other topics.
		return gantry.Fail(failed)
	case errors.Is(err, broker.ErrRefused):
		return gantry.Busy(fmt.Errorf("%w: %w", gantry.ErrMisconfigured, failed))
	case cause != nil && !errors.Is(cause, gantry.ErrTimeout) && !errors.Is(cause, context.DeadlineExceeded):
		return cause
	default:
		// The message may be stored, but a repeat has the same id.
		return gantry.Busy(failed)
	}
}

// messageID is in RocketMQ's form, and is the same each time that a job sends
// its message, so that a consumer can tell a repeat.
func messageID(key string) string {
	digest := sha256.Sum256([]byte(key))
	return fmt.Sprintf("01%X", digest[:16])
}

// withoutSpent drops the wait that is over, which another engine would start again.
func withoutSpent(properties map[string]string) map[string]string {
	kept := maps.Clone(properties)
	maps.DeleteFunc(kept, func(name, _ string) bool {
		return strings.EqualFold(name, gantry.PropertyAt) || strings.EqualFold(name, gantry.PropertyDelay)
	})
	return kept
}
