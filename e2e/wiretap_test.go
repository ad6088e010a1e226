//go:build rocketmq

package e2e

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/gantry/gantry/broker"
)

// wiretap notes the broker calls that succeed, and changes none.
type wiretap struct {
	broker.Broker
	t        *testing.T
	batches  journal[batch]
	renewals journal[renewal]
	acks     journal[string]
}

type batch struct {
	source string
	ids    []string
}

type renewal struct {
	id    string
	until time.Time
}

func (w *wiretap) Subscribe(ctx context.Context, subscriptions []broker.Subscription) ([]broker.Consumer, error) {
	consumers, err := w.Broker.Subscribe(ctx, subscriptions)
	for i, consumer := range consumers {
		consumers[i] = tappedConsumer{consumer, w}
	}
	return consumers, err
}

// sourceOf names the broker that first delivered a message.
func (w *wiretap) sourceOf(id string) string {
	w.t.Helper()
	return w.batches.await(w.t, "the delivery of "+id, 1, func(b batch) bool { return slices.Contains(b.ids, id) })[0].source
}

func (w *wiretap) awaitRenewals(count int, ids ...string) {
	w.t.Helper()
	for _, id := range ids {
		w.renewals.await(w.t, "renewals of "+id, count, func(r renewal) bool { return r.id == id })
	}
}

func (w *wiretap) awaitAcks(ids ...string) {
	w.t.Helper()
	for _, id := range ids {
		w.acks.await(w.t, "the acknowledgement of "+id, 1, func(acked string) bool { return acked == id })
	}
}

// lastLeaseEnd is no earlier than the end of any lease so far, had none been settled.
func (w *wiretap) lastLeaseEnd() time.Time {
	ends := []time.Time{time.Now().Add(broker.MinLease)}
	for _, renewed := range w.renewals.all() {
		ends = append(ends, renewed.until)
	}
	return slices.MaxFunc(ends, time.Time.Compare)
}

type tappedConsumer struct {
	broker.Consumer
	tap *wiretap
}

func (c tappedConsumer) Receive(ctx context.Context, source string, limit int) (broker.Batch, error) {
	received, err := c.Consumer.Receive(ctx, source, limit)
	noted := batch{source: source}
	for _, delivery := range received.Deliveries {
		noted.ids = append(noted.ids, delivery.ID)
	}
	if len(noted.ids) > 0 {
		c.tap.batches.add(noted)
	}
	return received, err
}

func (c tappedConsumer) Renew(ctx context.Context, receipt broker.Receipt, lease time.Duration) (broker.Receipt, error) {
	renewed, err := c.Consumer.Renew(ctx, receipt, lease)
	if err == nil {
		c.tap.renewals.add(renewal{id: receipt.MessageID, until: time.Now().Add(lease)})
	}
	return renewed, err
}

func (c tappedConsumer) Ack(ctx context.Context, receipts []broker.Receipt) []error {
	failures := c.Consumer.Ack(ctx, receipts)
	for i, receipt := range receipts {
		if failures == nil || failures[i] == nil {
			c.tap.acks.add(receipt.MessageID)
		}
	}
	return failures
}
