//go:build rocketmq

package rocketmq_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/brokertest"
	"github.com/gantry/gantry/broker/rocketmq/admin"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/rocketmqtest"
)

// setUpOrder creates the lane as "gantry setup" does.
func setUpOrder(t *testing.T, server *rocketmqtest.Server, lane config.Lane) {
	t.Helper()
	_, err := newAdmin(t, server.Settings(), server.NameServer()).SetUp(t.Context(),
		admin.Setup{Lanes: []config.Lane{lane}, Queues: brokertest.PriorityLevels})
	if lane.Order == config.OrderPriority && !server.Options().HasPriority() {
		requireRefused(t, err, "RocketMQ 5.4")
		t.Skip("this version has no priorities")
	}
	require.NoError(t, err)
}

func setUpKeepsKinds(t *testing.T, server *rocketmqtest.Server) {
	client, plain := newAdmin(t, server.Settings(), server.NameServer()), newSubscription(t, server)
	setUp := func(lanes ...config.Lane) ([]admin.Step, error) {
		return client.SetUp(t.Context(), admin.Setup{Lanes: lanes})
	}
	_, err := setUp(config.Lane{Topic: plain.Topic, Group: plain.Group, Order: config.OrderFIFO})
	requireRefused(t, err, plain.Group, "not a FIFO group")
	_, err = setUp(config.Lane{Topic: plain.Topic, Group: plain.Group, Order: config.OrderPriority})
	requireRefused(t, err, plain.Topic, "not a PRIORITY topic")
	plain.Order = config.OrderFIFO
	assert.Empty(t, subscribe(t, connect(t, server.Settings()), plain).Order())

	topic, group := rocketmqtest.UniqueName(t), rocketmqtest.UniqueName(t)
	ordered := config.Lane{Topic: topic, Group: group, Order: config.OrderFIFO}
	_, err = setUp(ordered, config.Lane{Topic: topic, Group: plain.Group, Order: config.OrderPriority})
	requireRefused(t, err, topic, "both")
	for _, creates := range []bool{true, false} {
		steps, err := setUp(config.Lane{Topic: topic, Group: plain.Group}, ordered)
		require.NoError(t, err)
		require.Len(t, steps, 3)
		assert.Equal(t, admin.Step{Topic: topic, Type: "FIFO", Created: creates, Brokers: steps[0].Brokers}, steps[0])
		assert.False(t, steps[1].FIFO)
		assert.True(t, steps[2].FIFO)
	}
}

func messagesFitTheirTopic(t *testing.T, server *rocketmqtest.Server) {
	client, plain := connect(t, server.Settings()), server.NewTopic(t)
	for want, message := range map[string]broker.Message{"needs a FIFO topic": {Group: "g"}, "needs a PRIORITY topic": {Priority: new(0)}} {
		message.Topic, message.Body = plain, []byte("x")
		_, err := client.Send(t.Context(), message)
		require.ErrorIs(t, err, broker.ErrInvalidMessage)
		require.ErrorContains(t, err, want)
	}
	for _, order := range []config.Order{config.OrderFIFO, config.OrderPriority} {
		t.Run(string(order), func(t *testing.T) {
			lane := config.Lane{Topic: rocketmqtest.UniqueName(t), Group: rocketmqtest.UniqueName(t), Order: order}
			setUpOrder(t, server, lane)
			_, err := client.Send(t.Context(), broker.Message{Topic: lane.Topic, Body: []byte("x")})
			requireRefused(t, err, lane.Topic, "takes no plain messages")
		})
	}
}

// Classic producers choose a queue, and give no message group.
func queuesAreSequences(t *testing.T, server *rocketmqtest.Server) {
	topic, group := server.NewTopic(t), rocketmqtest.UniqueName(t)
	require.NoError(t, server.CreateFIFOGroup(group))
	var sent [][]string
	for _, address := range server.Brokers() {
		for queue := range 2 {
			ids := []string{rocketmqtest.UniqueName(t), rocketmqtest.UniqueName(t)}
			for _, id := range ids {
				require.NoError(t, server.SendTo(address, topic, queue, id))
			}
			sent = append(sent, ids)
		}
	}
	consumer := subscribe(t, connect(t, server.Settings()), broker.Subscription{Topic: topic, Group: group})
	require.Equal(t, config.OrderFIFO, consumer.Order())
	in, received := listen(t, consumer), map[string][]string{}
	for range 2 * len(sent) {
		delivery := in.take(1)[0]
		received[delivery.Sequence] = append(received[delivery.Sequence], delivery.ID)
		require.Nil(t, consumer.Ack(t.Context(), []broker.Receipt{delivery.Receipt}))
	}
	assert.Len(t, received, len(sent))
	for _, ids := range received {
		assert.Contains(t, sent, ids)
	}
}

func changedFIFOFlag(t *testing.T, server *rocketmqtest.Server) {
	if server.Options().Mode != rocketmqtest.Local {
		t.Skip("a proxy in cluster mode is slow to see the change")
	}
	client, subscription := connect(t, server.Settings()), newSubscription(t, server)
	consumer := subscribe(t, client, subscription)
	require.NoError(t, server.CreateFIFOGroup(subscription.Group))
	send(t, client, broker.Message{Topic: subscription.Topic})
	for range 2 {
		batch, err := consumer.Receive(t.Context(), consumer.Sources()[0], 1)
		for err == nil && len(batch.Deliveries) == 0 {
			batch, err = consumer.Receive(t.Context(), consumer.Sources()[0], 1)
		}
		requireRefused(t, err, subscription.Group, "has become a FIFO group", "restart the engine")
		assert.Empty(t, batch.Deliveries)
	}
	assert.Equal(t, config.OrderFIFO, subscribe(t, client, subscription).Order())
}
