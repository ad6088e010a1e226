//go:build rocketmq

package e2e

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/rocketmqtest"
	"github.com/gantry/gantry/internal/rocketmqtest/official"
)

// scene is one test's topics and groups on the shared server, and the official
// producer that feeds them.
type scene struct {
	t            *testing.T
	server       *rocketmqtest.Server
	urgent, bulk config.Lane
	producer     *official.Producer
	// dataDir is the data folder of the binary, and bulkKeys is more YAML for its bulk lane.
	dataDir, bulkKeys string
}

func newScene(t *testing.T) *scene {
	t.Helper()
	s := &scene{t: t, server: rocketmqtest.Shared(t), dataDir: t.TempDir()}
	s.urgent, s.bulk = s.newLane("urgent", rocketmqtest.Queues), s.newLane("bulk", rocketmqtest.Queues)
	sharedProducer.once.Do(func() {
		sharedProducer.producer, sharedProducer.err = startPatiently(func() (*official.Producer, error) {
			return official.NewProducer(s.server.Endpoint(), s.urgent.Topic)
		})
	})
	require.NoError(t, sharedProducer.err)
	s.producer = sharedProducer.producer
	return s
}

// sharedProducer serves every scene, since a producer takes a second to start.
var sharedProducer struct {
	once     sync.Once
	producer *official.Producer
	err      error
}

// startPatiently keeps trying, since the SDK gives a cold proxy only 3 s to answer.
func startPatiently[Client any](start func() (Client, error)) (Client, error) {
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		if client, err := start(); err == nil || time.Now().After(deadline) {
			return client, err
		}
	}
}

// newLane makes a topic with that many queues on each broker, and a group.
func (s *scene) newLane(name string, queues int) config.Lane {
	s.t.Helper()
	topic := rocketmqtest.UniqueName(s.t)
	require.NoError(s.t, s.server.CreateTopic(topic, queues))
	return config.Lane{Name: name, Topic: topic, Group: s.server.NewGroup(s.t)}
}

// newStrictScene has groups that allow one retry, so the broker dead-letters a
// message that an engine lets lapse twice.
func newStrictScene(t *testing.T) *scene {
	t.Helper()
	s := newScene(t)
	require.NoError(t, s.server.CreateGroup(s.urgent.Group, 1))
	require.NoError(t, s.server.CreateGroup(s.bulk.Group, 1))
	return s
}

// settings are the defaults, with the scene's broker and lanes.
func (s *scene) settings() config.Config {
	return config.Config{Broker: new(s.server.Settings()), DataDir: s.t.TempDir(), Lanes: []config.Lane{s.urgent, s.bulk}}
}

// send returns the message's id. The message carries the tag of the lane's filter.
func (s *scene) send(lane config.Lane, body string) string {
	s.t.Helper()
	id, err := s.trySend(lane, body)
	require.NoError(s.t, err)
	return id
}

// sendWith sends a message with one property.
func (s *scene) sendWith(lane config.Lane, body, property, value string) string {
	s.t.Helper()
	return s.sendMessage(broker.Message{Topic: lane.Topic, Body: []byte(body), Properties: map[string]string{property: value}})
}

func (s *scene) sendMessage(message broker.Message) string {
	s.t.Helper()
	id, err := s.producer.Send(s.t.Context(), message)
	require.NoError(s.t, err)
	return id
}

func (s *scene) sendMany(lane config.Lane, count int) (ids []string) {
	s.t.Helper()
	for i := range count {
		ids = append(ids, s.send(lane, fmt.Sprintf("%s %d", lane.Name, i)))
	}
	return ids
}

// sendAfterOutage keeps trying, since the producer needs time to recover too.
func (s *scene) sendAfterOutage(lane config.Lane, body string) (id string) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(t *assert.CollectT) {
		var err error
		id, err = s.trySend(lane, body)
		require.NoError(t, err)
	}, patience, 100*time.Millisecond)
	return id
}

func (s *scene) trySend(lane config.Lane, body string) (string, error) {
	return s.producer.Send(s.t.Context(), broker.Message{Topic: lane.Topic, Tag: lane.Filter.Tag, Body: []byte(body)})
}
