package engine_test

import (
	"context"
	"io"
	"log/slog"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
)

// backlog is a broker that costs nothing, so that a profile shows the engine alone.
type backlog struct {
	broker.Broker
	broker.Consumer
	messages    int64
	given, acks atomic.Int64
	drained     chan struct{}
}

func (b *backlog) Subscribe(context.Context, []broker.Subscription) ([]broker.Consumer, error) {
	return []broker.Consumer{b}, nil
}
func (b *backlog) Sources() []string   { return []string{"only"} }
func (b *backlog) MaxAttempts() int    { return 0 }
func (b *backlog) Order() config.Order { return "" }

func (b *backlog) Receive(ctx context.Context, _ string, limit int) (broker.Batch, error) {
	end := b.given.Add(int64(limit))
	batch := broker.Batch{More: true, Deliveries: make([]broker.Delivery, 0, limit)}
	for number := end - int64(limit); number < min(end, b.messages); number++ {
		id := strconv.FormatInt(number, 10)
		batch.Deliveries = append(batch.Deliveries, broker.Delivery{
			Message: broker.Message{ID: id, Body: make([]byte, 1024)}, Receipt: broker.Receipt{MessageID: id, Handle: id, First: id}, Attempt: 1,
		})
	}
	if len(batch.Deliveries) == 0 {
		<-ctx.Done()
	}
	return batch, nil
}

func (b *backlog) Renew(_ context.Context, receipt broker.Receipt, _ time.Duration) (broker.Receipt, error) {
	return receipt, nil
}

func (b *backlog) Ack(_ context.Context, receipts []broker.Receipt) []error {
	if b.acks.Add(int64(len(receipts))) == b.messages {
		close(b.drained)
	}
	return nil
}

func BenchmarkNoOpJob(b *testing.B) {
	for _, slots := range []int{1, 64} {
		b.Run(strconv.Itoa(slots)+" slots", func(b *testing.B) {
			source := &backlog{messages: int64(b.N), drained: make(chan struct{})}
			e, err := engine.New(config.Config{DataDir: b.TempDir(), Slots: slots, Lanes: []config.Lane{{Name: "bulk"}}}, engine.Options{
				Broker: source, Handler: gantry.HandlerFunc(func(context.Context, *gantry.Job) error { return nil }),
				Logger: slog.New(slog.NewJSONHandler(io.Discard, nil)), //nolint:sloglint // Formatting the lines is part of the cost.
			})
			require.NoError(b, err)
			require.NoError(b, e.Start(b.Context()))
			b.ReportAllocs()
			b.ResetTimer()
			<-source.drained
			b.StopTimer()
			require.NoError(b, e.Stop(b.Context()))
		})
	}
}
