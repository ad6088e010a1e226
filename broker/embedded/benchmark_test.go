package embedded_test

import (
	"fmt"
	"hash/crc32"
	"math"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
)

// sendAll sends b.N messages of 1 KiB.
func sendAll(b *testing.B, f *fixture, senders int) {
	message := broker.Message{Topic: topic, Body: make([]byte, 1024)}
	var sent atomic.Int64
	var sending sync.WaitGroup
	for range senders {
		sending.Go(func() {
			for sent.Add(1) <= int64(b.N) {
				_, err := f.Send(b.Context(), message)
				assert.NoError(b, err)
			}
		})
	}
	sending.Wait()
}

func BenchmarkDurableSend(b *testing.B) {
	for _, senders := range []int{1, 64} {
		b.Run(fmt.Sprint("senders=", senders), func(b *testing.B) {
			f := newFixture(b)
			f.subscribe("group", "")
			b.ResetTimer()
			sendAll(b, f, senders)
		})
	}
}

func BenchmarkSendToAck(b *testing.B) {
	b.Run("one at a time", func(b *testing.B) {
		f := newFixture(b)
		consumer := f.subscribe("group", "")
		for b.Loop() {
			f.send("a")
			f.finish(consumer)
		}
	})
	b.Run("senders=64", func(b *testing.B) {
		f := newFixture(b)
		consumer := f.subscribe("group", "")
		b.ResetTimer()
		var sending sync.WaitGroup
		sending.Go(func() { sendAll(b, f, 64) })
		for finished := 0; finished < b.N; {
			finished += len(f.finish(consumer))
		}
		sending.Wait()
	})
}

// fill writes messages straight into the table, since sending them takes too long.
func (f *fixture) fill(count int) {
	f.exec(`
		WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < ?)
		INSERT INTO messages SELECT NULL, ?, i, '', '', '', '', 0, 0, ?, x'00', NULL FROM n`,
		count, topic, crc32.ChecksumIEEE([]byte{0}))
}

// BenchmarkCrowd shows that a message costs the same however many others there are.
func BenchmarkCrowd(b *testing.B) {
	for _, crowd := range []struct {
		name      string
		size      int
		leaseEnds int64
	}{{"one waiting", 1, 0}, {"a million waiting", 1e6, 0}, {"a million leased", 1e6, math.MaxInt64}} {
		b.Run(crowd.name, func(b *testing.B) {
			f := newFixture(b)
			consumer := f.subscribe("group", "")
			f.exec(`PRAGMA synchronous = OFF`) // The disk's time would hide the queries'.
			f.fill(crowd.size)
			f.exec(`INSERT INTO deliveries (seq, subscription, lease_ends) SELECT seq, subscriptions.id, ? FROM messages, subscriptions`, crowd.leaseEnds)
			for b.Loop() {
				f.send("a")
				assert.Nil(b, consumer.Ack(b.Context(), []broker.Receipt{f.receive(consumer, 1)[0].Receipt}))
			}
		})
	}
}

func BenchmarkBesideBlockedMessages(b *testing.B) {
	for _, blocked := range []int{1, 1e6} {
		b.Run(fmt.Sprint("blocked=", blocked), func(b *testing.B) {
			f := newFixture(b)
			f.exec(`PRAGMA synchronous = OFF`)
			f.fill(blocked + 1)
			consumer := f.subscribeIn(config.OrderFIFO, "")
			_, err := consumer.Renew(b.Context(), f.receive(consumer, 1)[0].Receipt, broker.MaxLease)
			assert.NoError(b, err)
			for b.Loop() {
				f.sendIn("group", "a", "b")
				f.finish(consumer)
				f.finish(consumer)
			}
		})
	}
}

func BenchmarkNewGroupOn100000Messages(b *testing.B) {
	f := newFixture(b)
	f.fill(100_000)
	for b.Loop() {
		f.subscribe(broker.NewID(), "")
	}
}
