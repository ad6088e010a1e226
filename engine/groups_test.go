package engine_test

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker/rocketmq/admin/position"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
)

// nameServer is silent while it is down.
type nameServer struct {
	down             atomic.Bool
	unplaced, placed atomic.Int32
	oldest           time.Time
}

func (n *nameServer) Ping(ctx context.Context) error {
	if n.down.Load() {
		<-ctx.Done()
	}
	return ctx.Err()
}

func (n *nameServer) Place(ctx context.Context, _ config.Lane) (int, error) {
	if err := n.Ping(ctx); err != nil {
		return 0, err
	}
	queues := n.unplaced.Swap(0)
	n.placed.Add(queues)
	return int(queues), nil
}

func (n *nameServer) Backlog(ctx context.Context, _ config.Lane) (position.Backlog, error) {
	return position.Backlog{Messages: 7, Oldest: n.oldest, Unplaced: int(n.unplaced.Load())}, n.Ping(ctx)
}

func idle(context.Context, *gantry.Job) error { return nil }

func TestOnlyAGroupThatMayBeNewWaitsForANameServer(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		names := &nameServer{oldest: time.Now()}
		r.settings.Broker = &config.Broker{Endpoints: []string{"proxy.test:1"}, NameServers: []string{"names.test:1"}}
		r.settings.Lanes = []config.Lane{{Name: "bulk"}}
		r.admin = func(config.Broker) (position.Keeper, error) { return names, nil }
		names.down.Store(true)
		names.unplaced.Store(4)
		r.send("bulk", "a")

		e := r.start(idle)
		r.pass(time.Minute)
		require.ErrorContains(t, e.Ready(), "group gantry-bulk may be new")
		require.Empty(t, r.seen(gantry.JobStarted))
		names.down.Store(false)
		r.pass(time.Minute)
		require.Len(t, r.seen(gantry.JobStarted), 1)
		require.EqualValues(t, 4, names.placed.Load())

		names.unplaced.Store(1)
		r.pass(time.Minute)
		assert.EqualValues(t, 5, names.placed.Load(), "a queue that is added later")

		names.down.Store(true)
		r.pass(time.Minute)
		at := e.Snapshot().Lanes[0].AtBroker
		assert.EqualValues(t, 7, at.Messages)
		assert.InDelta(t, time.Since(names.oldest).Seconds(), at.AgeSeconds, 0.01)
		assert.NotEmpty(t, at.Error)
		require.NoError(t, e.Ready())
		require.NoError(t, e.Stop(t.Context()))

		began := time.Now()
		require.NoError(t, r.start(idle).Ready())
		assert.Zero(t, time.Since(began), "the clock is fake")
	})
}

func TestAnEngineSaysWhatItLacksToPlaceGroups(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		var log strings.Builder
		r.settings.Broker = &config.Broker{Endpoints: []string{"proxy.test:1"}}
		e, err := engine.New(r.settings, engine.Options{Handler: gantry.HandlerFunc(idle), Broker: r.broker, Logger: slog.New(slog.NewTextHandler(&log, nil))})
		require.NoError(t, err)
		require.NoError(t, e.Start(t.Context()))
		assert.Nil(t, e.Snapshot().Lanes[0].AtBroker)
		require.NoError(t, e.Stop(t.Context()))
		assert.Equal(t, 1, strings.Count(log.String(), "cannot be verified"))

		r.settings.Broker.NameServers = []string{"names.test:1"}
		_, err = engine.New(r.settings, engine.Options{Handler: gantry.HandlerFunc(idle)})
		require.ErrorContains(t, err, "app.Admin")
	})
}
