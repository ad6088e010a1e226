//go:build rocketmq

package rocketmq_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/internal/rocketmqtest"
)

// BenchmarkDrain reads a backlog of 1 KiB messages with 8 receives, and acks each batch.
func BenchmarkDrain(b *testing.B) {
	const backlog, receivers = 100_000, 8
	server := rocketmqtest.Shared(b)
	client, topic := connect(b, server.Settings()), rocketmqtest.UniqueName(b)
	require.NoError(b, server.CreateTopic(topic, receivers))
	var work sync.WaitGroup
	for range 50 {
		work.Go(func() {
			for range backlog / 50 {
				_, err := client.Send(b.Context(), broker.Message{Topic: topic, Body: make([]byte, 1<<10)})
				assert.NoError(b, err)
			}
		})
	}
	work.Wait()
	require.False(b, b.Failed(), "the backlog is incomplete")

	b.ReportAllocs()
	for b.Loop() {
		consumer := subscribe(b, client, broker.Subscription{Topic: topic, Group: server.NewGroup(b)})
		sources := consumer.Sources()
		ctx, drained := context.WithCancel(b.Context())
		var acked atomic.Int64
		for i := range receivers {
			work.Go(func() {
				for ctx.Err() == nil {
					batch, _ := consumer.Receive(ctx, sources[i%len(sources)], broker.MaxBatch)
					assert.Nil(b, consumer.Ack(b.Context(), receiptsOf(batch.Deliveries)))
					if acked.Add(int64(len(batch.Deliveries))) >= backlog {
						drained()
					}
				}
			})
		}
		work.Wait()
		drained()
	}
	b.ReportMetric(float64(b.N)*backlog/b.Elapsed().Seconds(), "messages/s")
}

func BenchmarkSubscribe(b *testing.B) {
	server := rocketmqtest.Shared(b)
	lanes := []broker.Subscription{newSubscription(b, server), newSubscription(b, server)}
	for b.Loop() {
		client := connect(b, server.Settings())
		_, err := client.Subscribe(b.Context(), lanes)
		require.NoError(b, err)
		b.StopTimer()
		require.NoError(b, client.Close())
		b.StartTimer()
	}
}
