package rocketmq_test

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/rocketmq"
	"github.com/gantry/gantry/config"
)

func connect(tb testing.TB, settings config.Broker) *rocketmq.Broker {
	tb.Helper()
	client, err := rocketmq.New(settings, slog.New(slog.NewTextHandler(tb.Output(), nil)))
	require.NoError(tb, err)
	tb.Cleanup(func() { assert.NoError(tb, client.Close()) })
	return client
}

func subscribe(tb testing.TB, client broker.Broker, subscription broker.Subscription) broker.Consumer {
	tb.Helper()
	consumers, err := client.Subscribe(tb.Context(), []broker.Subscription{subscription})
	require.NoError(tb, err)
	return consumers[0]
}

func trySubscribe(t *testing.T, settings config.Broker, subscriptions ...broker.Subscription) error {
	t.Helper()
	_, err := connect(t, settings).Subscribe(t.Context(), subscriptions)
	return err
}

func requireRefused(t *testing.T, err error, words ...string) {
	t.Helper()
	require.ErrorIs(t, err, broker.ErrRefused)
	for _, word := range words {
		require.ErrorContains(t, err, word)
	}
}

func requirePassing(t *testing.T, err error) {
	t.Helper()
	require.Error(t, err)
	require.NotErrorIs(t, err, broker.ErrRefused)
}

func endpoints(addresses ...string) config.Broker { return config.Broker{Endpoints: addresses} }

func receiptsOf(deliveries []broker.Delivery) []broker.Receipt {
	receipts := make([]broker.Receipt, len(deliveries))
	for i, delivery := range deliveries {
		receipts[i] = delivery.Receipt
	}
	return receipts
}
