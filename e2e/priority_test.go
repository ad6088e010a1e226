//go:build rocketmq

package e2e

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
)

// pace is a job time, and the number of urgent jobs to try it with.
type pace struct {
	name    string
	jobTime time.Duration
	urgent  int
}

// Job time sets the credit, so each pace fetches in its own way: by many polls
// at once, by small batches, or one job ahead.
var paces = []pace{
	{"instant", 0, 300},
	{"quick", 5 * time.Millisecond, 80},
	{"slow", 120 * time.Millisecond, 10},
}

// The engine waits only a bounded time for an urgent receive, and many clients
// that start at once can stall a cold broker for longer. So these take turns, and
// have the server to themselves.
func TestPriority(t *testing.T) {
	t.Run("an idle engine watches every broker", idleEngineWatchesEveryBroker)
	for _, p := range paces {
		t.Run("an urgent burst overtakes "+p.name+" bulk jobs", p.urgentBurstOvertakes)
		t.Run("an urgent backlog of "+p.name+" jobs goes first at start-up", p.urgentBacklogGoesFirst)
	}
}

func (p pace) urgentBacklogGoesFirst(t *testing.T) {
	s := newScene(t)
	s.sendMany(s.bulk, 40)
	s.sendMany(s.urgent, p.urgent)
	for range 3 {
		// New groups find both backlogs whole.
		s.urgent.Group, s.bulk.Group = s.server.NewGroup(t), s.server.NewGroup(t)
		worker := newRecorder(t, lasting(p.jobTime))
		engine := startEngine(t, s.settings(), worker)
		assertUrgentFirst(t, worker.awaitStarts(p.urgent+1), p.urgent)
		engine.abort()
		worker.assertNothingRanTwice()
	}
}

func (p pace) urgentBurstOvertakes(t *testing.T) {
	const bulkBefore = 5
	s, burstSent, work := newScene(t), make(gate), lasting(p.jobTime)
	s.sendMany(s.bulk, 40)
	var starts atomic.Int64
	worker := newRecorder(t, func(ctx context.Context, call run) error {
		if starts.Add(1) == bulkBefore {
			return burstSent.hold(ctx, call)
		}
		return work(ctx, call)
	})
	engine := startEngine(t, s.settings(), worker)
	worker.awaitStarts(bulkBefore)

	s.sendMany(s.urgent, p.urgent)
	engine.events.await(t, "the burst to reach the engine", 1, func(event gantry.Event) bool {
		return event.Kind == gantry.JobReceived && event.Lane == s.urgent.Name
	})
	burstSent.open()
	assertUrgentFirst(t, worker.awaitStarts(bulkBefore + p.urgent + 1)[bulkBefore:], p.urgent)
	worker.assertNothingRanTwice()
}

// Each job is sent the moment that the last one starts, so that it also races the
// engine's next poll to the broker.
func idleEngineWatchesEveryBroker(t *testing.T) {
	s, worker := newScene(t), newRecorder(t, nil)
	engine := startEngine(t, s.settings(), worker)
	worker.awaitEnd(s.send(s.urgent, "warm-up"), s.send(s.bulk, "warm-up"))

	for _, lane := range engine.Settings().Lanes {
		sources := map[string]bool{}
		for range 50 {
			sent := time.Now()
			id := s.send(lane, "job")
			// A job that no poll sees waits until a 5 s poll has ended.
			assert.Less(t, worker.awaitStart(id).started.Sub(sent), 2*time.Second)
			sources[engine.calls.sourceOf(id)] = true
		}
		require.Len(t, sources, s.server.Options().Brokers, "the jobs must land on every broker")
	}
}

func assertUrgentFirst(t *testing.T, runs []run, urgent int) {
	t.Helper()
	firstBulk := slices.IndexFunc(runs, func(call run) bool { return call.lane == "bulk" })
	assert.Equal(t, urgent, firstBulk, "the number of urgent jobs that started before a bulk one")
}
