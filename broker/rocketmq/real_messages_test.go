//go:build rocketmq

package rocketmq_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/internal/rocketmqtest"
	"github.com/gantry/gantry/internal/rocketmqtest/official"
)

func officialSDK(t *testing.T, server *rocketmqtest.Server) {
	subscription, client := newSubscription(t, server), connect(t, server.Settings())
	sent := broker.Message{
		Topic: subscription.Topic, Tag: "pdf", Keys: []string{"a", "b"},
		Properties: map[string]string{"pages": "3"}, Body: []byte("document"),
	}
	assertSame := func(got broker.Delivery) {
		got.ID, got.Born, got.Stored = "", time.Time{}, time.Time{}
		assert.Equal(t, sent, got.Message)
	}
	producer, err := official.NewProducer(server.Endpoint(), sent.Topic)
	require.NoError(t, err)
	defer func() { assert.NoError(t, producer.Close()) }()
	id, err := producer.Send(t.Context(), sent)
	require.NoError(t, err)
	got := listen(t, subscribe(t, client, subscription)).take(1)[0]
	assert.Equal(t, id, got.ID)
	assertSame(got)

	// Enough for every queue, as the SDK asks only one broker at a time.
	sent.Topic = server.NewTopic(t)
	var ids []string
	for range rocketmqtest.Queues * server.Options().Brokers {
		ids = append(ids, send(t, client, sent))
	}
	consumer, err := official.NewConsumer(server.Endpoint(), sent.Topic, server.NewGroup(t))
	require.NoError(t, err)
	defer func() { assert.NoError(t, consumer.Close()) }()
	taken, err := consumer.Take(t.Context())
	require.NoError(t, err)
	require.NotEmpty(t, taken)
	assert.Contains(t, ids, taken[0].ID)
	assertSame(taken[0])
}

func compressedBodies(t *testing.T, server *rocketmqtest.Server) {
	subscription, settings := newSubscription(t, server), server.Settings()
	settings.MaxBody = 1 << 20
	consumer := subscribe(t, connect(t, settings), subscription)
	text := bytes.Repeat([]byte("page "), 2000)
	cases := map[string]struct {
		stored []byte
		mark   rocketmqtest.Compression
		want   []byte
		damage string
	}{
		"zlib":     {stored: compress(t, "zlib", text), mark: rocketmqtest.Zlib, want: text},
		"lz4":      {stored: compress(t, "lz4", text), mark: rocketmqtest.LZ4, want: text},
		"zstd":     {stored: compress(t, "zstd", text), mark: rocketmqtest.Zstd, want: text},
		"unmarked": {stored: compress(t, "gzip", text), want: compress(t, "gzip", text)},
		"corrupt":  {stored: compress(t, "zlib", text)[:20], mark: rocketmqtest.Zlib, damage: "corrupt"},
		"bomb":     {stored: compress(t, "zlib", make([]byte, 8<<20)), mark: rocketmqtest.Zlib, damage: "max_body"},
	}
	for id, c := range cases {
		require.NoError(t, server.SendClassic(subscription.Topic, id, c.stored, c.mark))
	}
	deliveries := listen(t, consumer).take(len(cases))
	for _, delivery := range deliveries {
		require.Contains(t, cases, delivery.ID)
		c := cases[delivery.ID]
		assert.Equal(t, c.want, delivery.Body, delivery.ID)
		if c.damage != "" {
			require.ErrorContains(t, delivery.Damage, c.damage)
			require.NoError(t, consumer.DeadLetter(t.Context(), delivery.Receipt))
		}
	}
	require.Nil(t, consumer.Ack(t.Context(), receiptsOf(deliveries)))
}

// The first handle has expired by the time that it is used, and the messages came in one batch.
func deadLetterAfterRenewal(t *testing.T, server *rocketmqtest.Server) {
	subscription, client := newSubscription(t, server), connect(t, server.Settings())
	consumer := subscribe(t, client, subscription)
	const count = 12
	for range count {
		send(t, client, broker.Message{Topic: subscription.Topic})
	}
	in := listen(t, consumer)
	receipts := receiptsOf(in.take(count))
	renewAll(t, consumer, receipts, 30*time.Second)
	time.Sleep(broker.MinLease + time.Second) // Only the server's clock ends a lease.
	renewAll(t, consumer, receipts, 3*time.Second)

	poison := receipts[count-1]
	require.NoError(t, consumer.DeadLetter(t.Context(), poison))
	require.Nil(t, consumer.Ack(t.Context(), receipts))

	// The broker has only now made this topic. Making it again waits for its route.
	deadLetters := broker.Subscription{Topic: broker.DeadLetterTopic(subscription.Group), Group: server.NewGroup(t)}
	require.NoError(t, server.CreateTopic(deadLetters.Topic, 1))
	assert.Equal(t, poison.MessageID, listen(t, subscribe(t, client, deadLetters)).take(1)[0].ID)
	in.expectNoReturn()
}

// A filter moves a message away from the start of its batch, even in a batch of one.
func renewedBehindFilter(t *testing.T, server *rocketmqtest.Server) {
	subscription, client := newSubscription(t, server), connect(t, server.Settings())
	subscription.Tag = "wanted"
	consumer := subscribe(t, client, subscription)
	const count = 20
	for _, tag := range []string{"other", "wanted"} {
		for range count {
			send(t, client, broker.Message{Topic: subscription.Topic, Tag: tag})
		}
	}
	in := listen(t, consumer)
	receipts := receiptsOf(in.take(count))
	renewAll(t, consumer, receipts, broker.MinLease)
	renewAll(t, consumer, receipts, broker.MinLease)
	require.Nil(t, consumer.Ack(t.Context(), receipts))
	in.expectNoReturn()
}

func oneGroupOnTwoTopics(t *testing.T, server *rocketmqtest.Server) {
	group, client := rocketmqtest.UniqueName(t), connect(t, server.Settings())
	require.NoError(t, server.CreateGroup(group, 2))
	consumers := map[string]broker.Consumer{}
	for _, topic := range []string{server.NewTopic(t), server.NewTopic(t)} {
		consumers[topic] = subscribe(t, client, broker.Subscription{Topic: topic, Group: group})
	}
	for topic, consumer := range consumers {
		assert.Equal(t, 3, consumer.MaxAttempts())
		assert.Len(t, consumer.Sources(), server.Options().Brokers)
		id := send(t, client, broker.Message{Topic: topic})
		assert.Equal(t, id, listen(t, consumer).take(1)[0].ID)
	}
}

func largeAck(t *testing.T, server *rocketmqtest.Server) {
	subscription, client := newSubscription(t, server), connect(t, server.Settings())
	consumer := subscribe(t, client, subscription)
	const count = 300
	for range count {
		send(t, client, broker.Message{Topic: subscription.Topic})
	}
	in := listen(t, consumer)
	require.Nil(t, consumer.Ack(t.Context(), receiptsOf(in.take(count))))
	in.expectNoReturn()
}

func renewAll(t *testing.T, consumer broker.Consumer, receipts []broker.Receipt, lease time.Duration) {
	t.Helper()
	for i, receipt := range receipts {
		renewed, err := consumer.Renew(t.Context(), receipt, lease)
		require.NoError(t, err)
		receipts[i] = renewed
	}
}
