package brokertest

import (
	"crypto/rand"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
)

// scene is one case's own topic, groups and client.
type scene struct {
	*testing.T
	target                   Target
	topic, group, otherGroup string
	order                    config.Order
	connect                  Connect
	settings                 config.Config
	broker                   broker.Broker
	disconnect               func()
}

func newScene(t *testing.T, target Target, name string) *scene {
	// No underscores: RocketMQ joins group and topic with one to name the retry topic.
	prefix := name + "-" + rand.Text()[:8]
	return &scene{T: t, target: target, topic: prefix, group: prefix + "-a", otherGroup: prefix + "-b"}
}

// start creates the topics and groups, and connects.
func (s *scene) start(moreTopics ...string) {
	s.Helper()
	s.connect, s.settings = s.target.Setup(s.T, append([]string{s.topic}, moreTopics...), []string{s.group, s.otherGroup})
	s.open()
}

func (s *scene) open() {
	s.Helper()
	client, err := s.connect()
	require.NoError(s, err)
	s.broker = client
	s.disconnect = sync.OnceFunc(func() { assert.NoError(s, client.Close()) })
	s.Cleanup(s.disconnect)
}

// consumer subscribes the first group to the whole topic.
func (s *scene) consumer() broker.Consumer {
	s.Helper()
	consumer := s.subscribe(broker.Subscription{Topic: s.topic, Group: s.group, Order: s.order})[0]
	require.Equal(s, s.order, consumer.Order())
	return consumer
}

func (s *scene) subscribe(subscriptions ...broker.Subscription) []broker.Consumer {
	s.Helper()
	consumers, err := s.broker.Subscribe(s.Context(), subscriptions)
	require.NoError(s, err)
	require.Len(s, consumers, len(subscriptions))
	for _, consumer := range consumers {
		require.NotEmpty(s, consumer.Sources())
	}
	return consumers
}

// send fills in the topic and, if there is none, a body.
func (s *scene) send(message broker.Message) string {
	s.Helper()
	message.Topic = s.topic
	if message.Body == nil {
		message.Body = []byte("body")
	}
	id, err := s.broker.Send(s.Context(), message)
	require.NoError(s, err)
	require.NotEmpty(s, id)
	return id
}

func (s *scene) sendMany(count int) []string {
	s.Helper()
	ids := make([]string, count)
	for i := range ids {
		ids[i] = s.send(broker.Message{Body: []byte(strconv.Itoa(i))})
	}
	return ids
}

func (s *scene) renew(consumer broker.Consumer, receipt broker.Receipt, lease time.Duration) broker.Receipt {
	s.Helper()
	renewed, err := consumer.Renew(s.Context(), receipt, lease)
	require.NoError(s, err)
	require.Equal(s, receipt.MessageID, renewed.MessageID)
	require.Equal(s, receipt.First, renewed.First)
	return renewed
}

func (s *scene) ack(consumer broker.Consumer, receipts ...broker.Receipt) {
	s.Helper()
	require.Nil(s, consumer.Ack(s.Context(), receipts))
}

func idsOf(deliveries []broker.Delivery) []string {
	ids := make([]string, len(deliveries))
	for i, delivery := range deliveries {
		ids[i] = delivery.ID
	}
	return ids
}

func receiptsOf(deliveries []broker.Delivery) []broker.Receipt {
	receipts := make([]broker.Receipt, len(deliveries))
	for i, delivery := range deliveries {
		receipts[i] = delivery.Receipt
	}
	return receipts
}
