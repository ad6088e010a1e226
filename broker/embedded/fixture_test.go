package embedded_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/embedded"
)

const topic = "jobs"

// fixture is a broker in a file, with calls that must succeed.
type fixture struct {
	testing.TB
	*embedded.Broker
	path string
}

func newFixture(tb testing.TB) *fixture {
	return openFixture(tb, filepath.Join(tb.TempDir(), "broker.db"))
}

func openFixture(tb testing.TB, path string) *fixture {
	tb.Helper()
	b, err := embedded.Open(path)
	require.NoError(tb, err)
	tb.Cleanup(func() { assert.NoError(tb, b.Close()) })
	return &fixture{TB: tb, Broker: b, path: path}
}

func (f *fixture) reopen() {
	f.Helper()
	require.NoError(f, f.Close())
	*f = *openFixture(f.TB, f.path)
}

func (f *fixture) subscribe(group, tag string) broker.Consumer {
	f.Helper()
	return f.subscribeTo(broker.Subscription{Topic: topic, Group: group, Tag: tag})
}

func (f *fixture) subscribeTo(subscription broker.Subscription) broker.Consumer {
	f.Helper()
	consumers, err := f.Subscribe(f.Context(), []broker.Subscription{subscription})
	require.NoError(f, err)
	return consumers[0]
}

// send sends one message per name, which is its tag and its body.
func (f *fixture) send(names ...string) {
	f.Helper()
	for _, name := range names {
		_, err := f.Send(f.Context(), broker.Message{Topic: topic, Tag: name, Body: []byte(name)})
		require.NoError(f, err)
	}
}

func (f *fixture) receive(consumer broker.Consumer, limit int) []broker.Delivery {
	f.Helper()
	batch, err := consumer.Receive(f.Context(), consumer.Sources()[0], limit)
	require.NoError(f, err)
	return batch.Deliveries
}

// finish receives and acknowledges one batch, and returns its bodies.
func (f *fixture) finish(consumer broker.Consumer) []string {
	f.Helper()
	var bodies []string
	var receipts []broker.Receipt
	for _, delivery := range f.receive(consumer, broker.MaxBatch) {
		bodies, receipts = append(bodies, string(delivery.Body)), append(receipts, delivery.Receipt)
	}
	require.Nil(f, consumer.Ack(f.Context(), receipts))
	return bodies
}

func (f *fixture) exec(query string, args ...any) {
	f.Helper()
	_, err := f.DB().ExecContext(f.Context(), query, args...)
	require.NoError(f, err)
}

func (f *fixture) number(query string) (number int) {
	f.Helper()
	require.NoError(f, f.DB().QueryRowContext(f.Context(), query).Scan(&number))
	return number
}

// kept counts the messages that are not finished.
func (f *fixture) kept() int {
	return f.number(`SELECT count(*) FROM messages WHERE seq NOT IN (SELECT seq FROM finished)`)
}
