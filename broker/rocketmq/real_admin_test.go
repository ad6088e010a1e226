//go:build rocketmq

package rocketmq_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/rocketmq/admin"
	"github.com/gantry/gantry/broker/rocketmq/admin/position"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/rocketmqtest"
)

func newAdmin(t *testing.T, settings config.Broker, nameServers ...string) *admin.Client {
	t.Helper()
	settings.NameServers = nameServers
	client, err := admin.New(settings)
	require.NoError(t, err)
	return client
}

// awaitBacklog waits, since a broker indexes a message after it has answered the send.
func awaitBacklog(t *testing.T, client *admin.Client, lane config.Lane, messages int) (backlog position.Backlog) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var err error
		backlog, err = client.Backlog(t.Context(), lane)
		require.NoError(c, err)
		require.EqualValues(c, messages, backlog.Messages)
	}, patience, 50*time.Millisecond)
	return backlog
}

func groupStarts(t *testing.T, server *rocketmqtest.Server) {
	// The first two are no name servers, and must cost nothing.
	client := newAdmin(t, server.Settings(), server.Endpoint(), server.Brokers()[0], server.NameServer())
	topic, brokers := rocketmqtest.UniqueName(t), server.Options().Brokers
	require.NoError(t, server.CreateTopic(topic, 2))
	newLane := func(start config.Start) config.Lane {
		return config.Lane{Topic: topic, Group: server.NewGroup(t), Start: start}
	}
	fill := func(queue int) (ids []string) {
		for _, address := range server.Brokers() {
			ids = append(ids, rocketmqtest.UniqueName(t))
			require.NoError(t, server.SendTo(address, topic, queue, ids[len(ids)-1]))
		}
		return ids
	}
	place := func(lane config.Lane, queuesPerBroker int) {
		t.Helper()
		placed, err := client.Place(t.Context(), lane)
		require.NoError(t, err)
		require.Equal(t, queuesPerBroker*brokers, placed)
	}
	// The broker stamps messages in whole milliseconds.
	tick := func() time.Time {
		time.Sleep(2 * time.Millisecond)
		defer time.Sleep(2 * time.Millisecond)
		return time.Now()
	}

	began := tick()
	fill(0)
	fill(1)
	middle := tick()
	recent := append(fill(0), fill(1)...)

	earliest, timed, latest := newLane(config.Earliest), newLane(config.StartAt(middle)), newLane(config.Latest)
	backlog := awaitBacklog(t, client, earliest, 4*brokers)
	assert.WithinRange(t, backlog.Oldest, began, middle)
	assert.Equal(t, 2*brokers, backlog.Unplaced)
	for lane, messages := range map[config.Lane]int{earliest: 4 * brokers, timed: 2 * brokers, latest: 0} {
		awaitBacklog(t, client, lane, messages)
		place(lane, 2)
		lane.Start = config.Latest
		place(lane, 0)
		assert.Zero(t, awaitBacklog(t, client, lane, messages).Unplaced)
	}
	assert.WithinRange(t, awaitBacklog(t, client, timed, 2*brokers).Oldest, middle, time.Now())

	_, err := client.Place(t.Context(), newLane(config.StartAt(time.Now().Add(time.Hour))))
	requireRefused(t, err, "in the future")
	_, err = client.Place(t.Context(), config.Lane{Topic: topic, Group: "no-such-group"})
	requireRefused(t, err, "gantry setup")

	crashed := newLane(config.Latest)
	require.NoError(t, server.SetOffset(topic, crashed.Group, 1, 2))
	place(crashed, 1)
	awaitBacklog(t, client, crashed, 0)

	consumers, err := client.Consumers(t.Context(), timed)
	require.NoError(t, err)
	assert.Empty(t, consumers)
	in := listen(t, subscribe(t, connect(t, server.Settings()), broker.Subscription{Topic: topic, Group: timed.Group}))
	for _, delivery := range in.take(len(recent)) {
		assert.Contains(t, recent, delivery.ID)
	}
	assert.Zero(t, awaitBacklog(t, client, timed, 0).Oldest)
	if server.Options().Mode == rocketmqtest.Local {
		consumers, err = client.Consumers(t.Context(), timed)
		require.NoError(t, err)
		require.Len(t, consumers, 1)
		assert.Contains(t, consumers[0], "@gantry@")
	}

	// All that is in a later queue is new to the group, even with "latest".
	require.NoError(t, server.CreateTopic(topic, 3))
	fill(2)
	awaitBacklog(t, client, latest, brokers)
	place(latest, 1)
	awaitBacklog(t, client, latest, brokers)
}

func setUp(t *testing.T, server *rocketmqtest.Server) {
	client := newAdmin(t, server.Settings(), server.NameServer())
	old, fresh := newSubscription(t, server), config.Lane{Topic: rocketmqtest.UniqueName(t), Group: rocketmqtest.UniqueName(t)}
	setup := admin.Setup{Lanes: []config.Lane{{Topic: old.Topic, Group: old.Group}, fresh}, Topics: []string{fresh.Topic}, Queues: 2}
	var brokers []string
	for i := range server.Brokers() {
		brokers = append(brokers, "broker-"+strconv.Itoa(i+1))
	}
	for _, run := range []struct{ dry, creates bool }{{true, true}, {false, true}, {false, false}} {
		setup.DryRun = run.dry
		steps, err := client.SetUp(t.Context(), setup)
		require.NoError(t, err)
		require.Equal(t, []admin.Step{
			{Topic: old.Topic, Brokers: brokers},
			{Group: old.Group, Brokers: brokers, Retries: rocketmqtest.Retries},
			{Topic: fresh.Topic, Brokers: brokers, Created: run.creates},
			{Group: fresh.Group, Brokers: brokers, Created: run.creates, Retries: admin.Retries},
		}, steps)
	}
	assert.Equal(t, rocketmqtest.Queues*len(brokers), awaitBacklog(t, client, setup.Lanes[0], 0).Queues)
	assert.Equal(t, 2*len(brokers), awaitBacklog(t, client, fresh, 0).Queues)

	proxy := connect(t, server.Settings())
	assert.Equal(t, admin.Retries+1, subscribe(t, proxy, broker.Subscription{Topic: fresh.Topic, Group: fresh.Group}).MaxAttempts())
	send(t, proxy, broker.Message{Topic: fresh.Topic})

	_, err := client.SetUp(t.Context(), admin.Setup{Topics: []string{rocketmqtest.UniqueName(t)}, Cluster: "other"})
	requireRefused(t, err, "DefaultCluster")
}

// securedAdmin takes the settings of a user who has only Pub and Sub on the subscription.
func securedAdmin(t *testing.T, server *rocketmqtest.Server, restricted config.Broker, allowed broker.Subscription) {
	setUp(t, server)
	lane, client := config.Lane{Topic: allowed.Topic, Group: allowed.Group}, newAdmin(t, restricted, server.NameServer())
	placed, err := client.Place(t.Context(), lane)
	require.NoError(t, err)
	assert.Equal(t, rocketmqtest.Queues, placed)
	_, err = client.Backlog(t.Context(), config.Lane{Topic: allowed.Topic, Group: server.NewGroup(t)})
	requireRefused(t, err, "grant Sub")
	_, err = client.SetUp(t.Context(), admin.Setup{Topics: []string{rocketmqtest.UniqueName(t)}})
	requireRefused(t, err, "Create")

	restricted.SecretKey = "wrong-secret"
	_, err = newAdmin(t, restricted, server.NameServer()).Place(t.Context(), lane)
	requireRefused(t, err, "broker.secret_key")
	assert.NotContains(t, err.Error(), "-secret")
}
