//go:build rocketmq

package rocketmq_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/internal/rocketmqtest"
)

func restarts(t *testing.T, server *rocketmqtest.Server) {
	subscription, client := newSubscription(t, server), connect(t, server.Settings())
	consumer := subscribe(t, client, subscription)
	in := listen(t, consumer)
	send(t, client, broker.Message{Topic: subscription.Topic})
	held := receiptsOf(in.take(1))
	renewAll(t, consumer, held, 10*time.Minute)

	// A killed broker may deliver old messages again, so this waits for a new one.
	passMessage := func() {
		var id string
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			var err error
			id, err = client.Send(t.Context(), broker.Message{Topic: subscription.Topic, Body: []byte("x")})
			assert.NotErrorIs(t, err, broker.ErrRefused)
			require.NoError(c, err)
		}, patience, 50*time.Millisecond)
		for in.take(1)[0].ID != id {
			continue
		}
	}

	require.NoError(t, server.RestartProxy())
	back := time.Now()
	passMessage()
	t.Logf("a message passed %v after the proxy's return", time.Since(back))
	// This allows for a cold JVM on a busy machine. The mock proxy's test is stricter.
	assert.Less(t, time.Since(back), 10*time.Second)
	renewAll(t, consumer, held, 10*time.Minute)

	// The proxy has never heard of these, so it will say that they do not exist.
	unseen := newSubscription(t, server)
	require.NoError(t, server.StopBrokers())
	latecomer := connect(t, server.Settings())
	for _, s := range []broker.Subscription{subscription, unseen} {
		requirePassing(t, trySubscribe(t, server.Settings(), s))
	}
	started := make(chan error, 1)
	go func() { started <- server.StartBrokers() }()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := latecomer.Subscribe(t.Context(), []broker.Subscription{unseen})
		assert.NotErrorIs(t, err, broker.ErrRefused)
		require.NoError(c, err)
	}, patience, 250*time.Millisecond)
	require.NoError(t, <-started)

	passMessage()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Nil(c, consumer.Ack(t.Context(), held))
	}, patience, 250*time.Millisecond)
}
