package engine_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/embedded"
	"github.com/gantry/gantry/broker/rocketmq/admin/position"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
)

var errAway = errors.New("connection refused")

// flakyBroker is the embedded broker behind a link that can be cut.
type flakyBroker struct {
	broker.Broker
	away, refusing atomic.Bool
}

func (b *flakyBroker) Subscribe(ctx context.Context, subscriptions []broker.Subscription) ([]broker.Consumer, error) {
	if b.away.Load() {
		return nil, errAway
	}
	if b.refusing.Load() {
		return nil, broker.ErrRefused
	}
	consumers, err := b.Broker.Subscribe(ctx, subscriptions)
	for i := range consumers {
		consumers[i] = flakyConsumer{consumers[i], &b.away}
	}
	return consumers, err
}

type flakyConsumer struct {
	broker.Consumer
	away *atomic.Bool
}

func (c flakyConsumer) Receive(ctx context.Context, source string, limit int) (broker.Batch, error) {
	if c.away.Load() {
		return broker.Batch{}, errAway
	}
	batch, err := c.Consumer.Receive(ctx, source, limit)
	if c.away.Load() {
		return broker.Batch{}, errAway
	}
	for i := range batch.Deliveries {
		if string(batch.Deliveries[i].Body) == "corrupt" {
			batch.Deliveries[i].Body, batch.Deliveries[i].Damage = nil, errors.New("the checksum is wrong")
		}
	}
	return batch, err
}

func (c flakyConsumer) Renew(ctx context.Context, receipt broker.Receipt, lease time.Duration) (broker.Receipt, error) {
	if c.away.Load() {
		return broker.Receipt{}, errAway
	}
	return c.Consumer.Renew(ctx, receipt, lease)
}

func (c flakyConsumer) Ack(ctx context.Context, receipts []broker.Receipt) []error {
	if c.away.Load() {
		return slices.Repeat([]error{errAway}, len(receipts))
	}
	return c.Consumer.Ack(ctx, receipts)
}

// rig runs engines on a flaky broker and a fake clock.
type rig struct {
	t        *testing.T
	broker   *flakyBroker
	settings config.Config
	admin    position.Opener

	mu     sync.Mutex
	events []gantry.Event
}

func withRig(t *testing.T, test func(t *testing.T, r *rig)) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		memory, err := embedded.OpenMemory()
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, memory.Close()) })
		test(t, &rig{t: t, broker: &flakyBroker{Broker: memory}, settings: config.Config{DataDir: dir}})
	})
}

func (r *rig) start(handler gantry.HandlerFunc) *engine.Engine {
	e, err := engine.New(r.settings, engine.Options{Handler: handler, Broker: r.broker, Admin: r.admin, Logger: slog.New(slog.NewTextHandler(r.t.Output(), nil))})
	require.NoError(r.t, err)
	e.Subscribe(func(event gantry.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, event)
	})
	require.NoError(r.t, e.Start(r.t.Context()))
	r.t.Cleanup(func() { require.NoError(r.t, e.Stop(context.Background())) })
	return e
}

func (r *rig) send(topic, body string) string {
	id, err := r.broker.Send(r.t.Context(), broker.Message{Topic: topic, Body: []byte(body)})
	require.NoError(r.t, err)
	return id
}

func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) seen(kind gantry.EventKind) []gantry.Event {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.events), func(event gantry.Event) bool { return event.Kind != kind })
}

// left takes what the broker still has for a group, as a fresh consumer would,
// so that the engine's memory of finished jobs cannot hide a lost ack.
func (r *rig) left(topic, group string) (bodies []string) {
	consumers, err := r.broker.Broker.Subscribe(r.t.Context(), []broker.Subscription{{Topic: topic, Group: group}})
	require.NoError(r.t, err)
	for end := time.Now().Add(2 * time.Minute); time.Now().Before(end); {
		batch, err := consumers[0].Receive(r.t.Context(), consumers[0].Sources()[0], broker.MaxBatch)
		require.NoError(r.t, err)
		for _, delivery := range batch.Deliveries {
			bodies = append(bodies, string(delivery.Body))
			require.Empty(r.t, consumers[0].Ack(r.t.Context(), []broker.Receipt{delivery.Receipt}))
		}
	}
	return bodies
}
