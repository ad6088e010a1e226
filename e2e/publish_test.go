//go:build rocketmq

package e2e

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/internal/rocketmqtest"
	"github.com/gantry/gantry/internal/rocketmqtest/official"
)

// arrival is a message that a plain consumer has taken.
type arrival struct {
	broker.Message
	at time.Time
}

// consume takes a topic's messages as a service that knows nothing of Gantry does.
func (s *scene) consume(topic string) *journal[arrival] {
	s.t.Helper()
	var taken journal[arrival]
	s.keepPolling(topic, s.server.NewGroup(s.t), func(ctx context.Context, consumer *official.Consumer) error {
		deliveries, err := consumer.Take(ctx)
		for _, delivery := range deliveries {
			taken.add(arrival{delivery.Message, time.Now()})
		}
		return err
	})
	return &taken
}

func TestAStagingTopicGivesDelayedSending(t *testing.T) {
	t.Parallel()
	const delay = 5 * time.Second
	s := newStrictScene(t)
	orders, missing := s.server.NewTopic(t), rocketmqtest.UniqueName(t)
	taken, deadLetters := s.consume(orders), s.deadLetters(s.bulk)
	binary := launchReady(t, s.settingsFile(`worker: {publish: {topic: "{{ properties.to }}"}}`))

	astray := s.sendWith(s.bulk, "astray", "to", missing)
	staged := broker.Message{
		Topic: s.bulk.Topic, Tag: "paid", Keys: []string{"order-7", "用户-3"}, Body: []byte("\x00\xff订单\r\n"),
		Properties: map[string]string{"to": orders, "trace": "a b=c; 值", gantry.PropertyDelay: delay.String()},
	}
	due := time.Now().Add(delay).Truncate(time.Millisecond)
	delayed := s.sendMessage(staged)
	assert.Contains(t, binary.awaitState(gantry.StateDead, astray).Error, `topic "`+missing+`" does not exist`)
	prompt := s.sendWith(s.bulk, "prompt", "to", orders)

	got := taken.await(t, "the delayed message", 1, func(a arrival) bool { return a.Tag == staged.Tag })[0]
	assert.False(t, got.at.Before(due), "it came %v early", due.Sub(got.at))
	assert.Equal(t, staged.Body, got.Body)
	assert.ElementsMatch(t, staged.Keys, got.Keys)
	delete(staged.Properties, gantry.PropertyDelay)
	assert.Equal(t, staged.Properties, got.Properties)
	binary.awaitDone(delayed, prompt)
	assert.Equal(t, got.ID+"\n", binary.operate("show", "--result", delayed))

	taken.await(t, "the prompt message", 1, func(a arrival) bool { return string(a.Body) == "prompt" })
	assert.Len(t, taken.all(), 2)
	deadLetters.await(t, "the dead letter", 1, sightingOf(astray))
	assert.Len(t, deadLetters.all(), 1)
	assert.NotContains(t, binary.stderr(), "worker is unwell")
}
