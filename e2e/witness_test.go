//go:build rocketmq

package e2e

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/rocketmqtest/official"
)

// revivalSpread is by how much the broker's revival threads can lag each other.
const revivalSpread = 3 * time.Second

// sighting is a delivery to a witness.
type sighting struct{ id, body string }

// witness reads a topic with a new consumer of the official SDK, which shares no
// memory with an engine. It acknowledges nothing, and hides each message until
// leaseEnd, or for the shortest lease.
func (s *scene) witness(topic, group string, leaseEnd time.Time) *journal[sighting] {
	s.t.Helper()
	var seen journal[sighting]
	s.keepPolling(topic, group, func(ctx context.Context, consumer *official.Consumer) error {
		views, err := consumer.SDK.Receive(ctx, broker.MaxBatch, max(time.Until(leaseEnd), broker.MinLease))
		for _, view := range views {
			seen.add(sighting{id: view.GetMessageId(), body: string(view.GetBody())})
		}
		return err
	})
	return &seen
}

// keepPolling starts a consumer of the official SDK, and polls with it until the test ends.
func (s *scene) keepPolling(topic, group string, poll func(context.Context, *official.Consumer) error) {
	s.t.Helper()
	consumer, err := startPatiently(func() (*official.Consumer, error) { return official.NewConsumer(s.server.Endpoint(), topic, group) })
	require.NoError(s.t, err)
	var polling sync.WaitGroup
	// The SDK steps through the brokers, so it takes several polls to cover them.
	for range 4 * s.server.Options().Brokers {
		polling.Go(func() {
			for ctx := s.t.Context(); ctx.Err() == nil; {
				if poll(ctx, consumer) != nil {
					pause(ctx, 50*time.Millisecond) // an empty poll is an error too
				}
			}
		})
	}
	s.t.Cleanup(func() {
		polling.Wait()
		_ = consumer.Close()
	})
}

// deadLetters watches the broker's dead-letter topic for a lane.
func (s *scene) deadLetters(lane config.Lane) *journal[sighting] {
	s.t.Helper()
	// The broker would make this topic by itself, but the SDK cannot wait for one.
	topic := broker.DeadLetterTopic(lane.Group)
	require.NoError(s.t, s.server.CreateTopic(topic, 1))
	return s.witness(topic, s.server.NewGroup(s.t), time.Now().Add(time.Hour))
}

// assertNothingComesBack checks that the lane's group is given no message up to
// leaseEnd, after its engine has stopped. A control message is left to lapse just
// after that: its return shows that a lost acknowledgement would have been seen.
func (s *scene) assertNothingComesBack(lane config.Lane, leaseEnd time.Time) {
	s.t.Helper()
	control := s.send(lane, "control")
	seen := s.witness(lane.Topic, lane.Group, leaseEnd.Add(revivalSpread))
	seen.await(s.t, "the control message to come back", 2, func(message sighting) bool { return message.id == control })
	assert.Empty(s.t, seen.matching(func(message sighting) bool { return message.id != control }), "these came back")
}

func sightingOf(ids ...string) func(sighting) bool {
	return func(message sighting) bool { return slices.Contains(ids, message.id) }
}

func pause(ctx context.Context, duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
}
