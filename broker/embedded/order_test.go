package embedded_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
)

func (f *fixture) subscribeIn(order config.Order, tag string) broker.Consumer {
	f.Helper()
	return f.subscribeTo(broker.Subscription{Topic: topic, Group: "workers", Tag: tag, Order: order})
}

func (f *fixture) sendIn(messageGroup string, names ...string) {
	f.Helper()
	for _, name := range names {
		_, err := f.Send(f.Context(), broker.Message{Topic: topic, Tag: name, Group: messageGroup, Body: []byte(name)})
		require.NoError(f, err)
	}
}

func TestSequencesGoOnSideBySide(t *testing.T) {
	f := newFixture(t)
	consumer := f.subscribeIn(config.OrderFIFO, "")
	f.sendIn("a", "a1", "a2")
	f.send("1", "2", "3")
	f.sendIn("embedded", "e1")

	batch, err := consumer.Receive(t.Context(), consumer.Sources()[0], broker.MaxBatch)
	require.NoError(t, err)
	require.Len(t, batch.Deliveries, 3)
	assert.True(t, batch.More, "successors are waiting")
	a1, one, e1 := batch.Deliveries[0], batch.Deliveries[1], batch.Deliveries[2]
	assert.NotEqual(t, one.Sequence, e1.Sequence)

	require.Nil(t, consumer.Ack(t.Context(), []broker.Receipt{one.Receipt, one.Receipt}))
	f.reopen()
	consumer = f.subscribeIn(config.OrderFIFO, "")
	assert.Equal(t, []string{"2"}, f.finish(consumer))
	assert.Equal(t, []string{"3"}, f.finish(consumer))
	require.Nil(t, consumer.Ack(t.Context(), []broker.Receipt{a1.Receipt}))
	batch, err = consumer.Receive(t.Context(), consumer.Sources()[0], broker.MaxBatch)
	require.NoError(t, err)
	assert.Equal(t, "a2", batch.Deliveries[0].Tag)
	assert.False(t, batch.More)
}

func TestABacklogFollowsAChangeOfOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		consumer := f.subscribeIn("", "")
		f.sendIn("a", "a1", "a2", "a3", "a4", "a5")
		leased := f.receive(consumer, 3)

		consumer = f.subscribeIn(config.OrderFIFO, "")
		require.Nil(t, consumer.Ack(t.Context(), []broker.Receipt{leased[1].Receipt}))
		time.Sleep(broker.MinLease)
		assert.Equal(t, []string{"a1"}, f.finish(consumer))
		assert.Equal(t, []string{"a3"}, f.finish(consumer))

		for _, name := range []string{"p", "pp"} {
			_, err := f.Send(t.Context(), broker.Message{Topic: topic, Priority: new(len(name)), Body: []byte(name)})
			require.NoError(t, err)
		}
		assert.Equal(t, []byte("pp"), f.receive(f.subscribeIn(config.OrderPriority, ""), 1)[0].Body)
		assert.Equal(t, []string{"a4", "a5", "p"}, f.finish(f.subscribeIn("", "")))
	})
}

func TestASequenceFollowsAChangeOfFilter(t *testing.T) {
	f := newFixture(t)
	f.subscribeIn(config.OrderFIFO, "b||c")
	f.sendIn("g", "a", "b", "c")
	consumer := f.subscribeIn(config.OrderFIFO, "a||c")
	assert.Equal(t, []string{"a"}, f.finish(consumer))
	assert.Equal(t, []string{"c"}, f.finish(consumer))
}

func TestRefusesAnOrderThatItCannotKeep(t *testing.T) {
	f := newFixture(t)
	_, err := f.Subscribe(t.Context(), []broker.Subscription{{Topic: topic, Group: "g", Order: "lifo"}})
	require.ErrorContains(t, err, "not an order")
	_, err = f.Subscribe(t.Context(), []broker.Subscription{{Topic: topic, Group: "g"}, {Topic: topic, Group: "g", Order: config.OrderFIFO}})
	require.ErrorContains(t, err, "two different orders")
}
