//go:build rocketmq

package rocketmq_test

import (
	"context"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/brokertest"
	"github.com/gantry/gantry/broker/rocketmq"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/rocketmqtest"
)

// patience bounds the wait for something that must happen.
const patience = 90 * time.Second

func TestMain(m *testing.M) { os.Exit(rocketmqtest.Run(m)) }

func TestRealServer(t *testing.T) {
	running := goleak.IgnoreCurrent()
	server := rocketmqtest.Shared(t)
	together(t, server, map[string]func(*testing.T, *rocketmqtest.Server){
		"Contract":               contract,
		"CompressedBodies":       compressedBodies,
		"DeadLetterAfterRenewal": deadLetterAfterRenewal,
		"RenewedBehindFilter":    renewedBehindFilter,
		"OneGroupOnTwoTopics":    oneGroupOnTwoTopics,
		"LargeAck":               largeAck,
		"GroupStarts":            groupStarts,
		"SetUp":                  setUp,
		"SetUpKeepsKinds":        setUpKeepsKinds,
		"MessagesFitTheirTopic":  messagesFitTheirTopic,
		"QueuesAreSequences":     queuesAreSequences,
		"ChangedFIFOFlag":        changedFIFOFlag,
		"ReaderUnpacks":          readerUnpacks,
		"BadInput":               badInput,
	})
	t.Run("Restarts", func(t *testing.T) { restarts(t, server) })
	// The official SDK leaks goroutines, so it comes after this check.
	goleak.VerifyNone(t, running)
	t.Run("OfficialSDK", func(t *testing.T) { officialSDK(t, server) })

	if server.Options().IsDefault() {
		require.NoError(t, server.Stop())
		t.Run("Secured", secured)
	}
}

// together runs the cases all at once, since they mostly wait. With t.Parallel
// only as many would run as there are cores.
func together(t *testing.T, server *rocketmqtest.Server, cases map[string]func(*testing.T, *rocketmqtest.Server)) {
	var running sync.WaitGroup
	for name, run := range cases {
		running.Go(func() { t.Run(name, func(t *testing.T) { run(t, server) }) })
	}
	running.Wait()
}

func contract(t *testing.T, server *rocketmqtest.Server) {
	brokertest.Run(t, brokertest.Target{Setup: func(t *testing.T, topics, groups []string) (brokertest.Connect, config.Config) {
		for _, topic := range topics {
			require.NoError(t, server.CreateTopic(topic, rocketmqtest.Queues))
		}
		for _, group := range groups {
			require.NoError(t, server.CreateGroup(group, rocketmqtest.Retries))
		}
		return func() (broker.Broker, error) { return rocketmq.New(server.Settings(), nil) }, pullSettings(server)
	}, SetupOrder: func(t *testing.T, order config.Order, topic, group string) {
		setUpOrder(t, server, config.Lane{Topic: topic, Group: group, Order: order})
	}})
}

func newSubscription(tb testing.TB, server *rocketmqtest.Server) broker.Subscription {
	tb.Helper()
	return broker.Subscription{Topic: server.NewTopic(tb), Group: server.NewGroup(tb)}
}

func send(t *testing.T, client broker.Broker, message broker.Message) string {
	t.Helper()
	if message.Body == nil {
		message.Body = []byte("body")
	}
	id, err := client.Send(t.Context(), message)
	require.NoError(t, err)
	return id
}

// inbox keeps a poll open on every source, through errors, as the engine does.
type inbox struct {
	t          *testing.T
	deliveries chan broker.Delivery
}

func listen(t *testing.T, consumer broker.Consumer) inbox {
	in := inbox{t, make(chan broker.Delivery, 4096)}
	ctx, cancel := context.WithCancel(context.Background())
	var polls sync.WaitGroup
	t.Cleanup(func() { cancel(); polls.Wait() })
	for _, source := range consumer.Sources() {
		polls.Go(func() {
			for ctx.Err() == nil {
				batch, err := consumer.Receive(ctx, source, broker.MaxBatch)
				assert.NotErrorIs(t, err, broker.ErrRefused)
				for _, delivery := range batch.Deliveries {
					in.deliveries <- delivery
				}
				if err != nil {
					time.Sleep(100 * time.Millisecond)
				}
			}
		})
	}
	return in
}

func (in inbox) take(count int) []broker.Delivery {
	in.t.Helper()
	taken := make([]broker.Delivery, count)
	for i := range taken {
		select {
		case taken[i] = <-in.deliveries:
		case <-time.After(patience):
			require.FailNow(in.t, "a message did not arrive", "got %d of %d", i, count)
		}
	}
	return taken
}

// expectNoReturn outlasts a lease, a late redelivery, and the poll that 5.3.3 does not wake for one.
func (in inbox) expectNoReturn() {
	in.t.Helper()
	select {
	case delivery := <-in.deliveries:
		require.FailNow(in.t, "a message came back", "%s, attempt %d", delivery.ID, delivery.Attempt)
	case <-time.After(broker.MinLease + 10*time.Second):
	}
}
