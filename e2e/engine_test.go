//go:build rocketmq

package e2e

import (
	"context"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker/rocketmq"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
)

// observedEngine is an engine in the test's process, with its events and broker calls.
type observedEngine struct {
	*engine.Engine
	t      *testing.T
	events journal[gantry.Event]
	calls  *wiretap
}

func startEngine(t *testing.T, settings config.Config, handler gantry.Handler) *observedEngine {
	t.Helper()
	logger := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	settings, err := settings.Resolve()
	require.NoError(t, err)
	driver, err := rocketmq.New(*settings.Broker, logger)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, driver.Close()) })

	e := &observedEngine{t: t, calls: &wiretap{Broker: driver, t: t}}
	e.Engine, err = engine.New(settings, engine.Options{Handler: handler, Logger: logger, Broker: e.calls})
	require.NoError(t, err)
	e.Subscribe(e.events.add)
	require.NoError(t, e.Start(t.Context()))
	t.Cleanup(e.abort)
	return e
}

// stop drains the engine, and lets its polls run out.
func (e *observedEngine) stop() {
	e.t.Helper()
	require.NoError(e.t, e.Stop(e.t.Context()))
}

// abort stops the engine without waiting for jobs or polls.
func (e *observedEngine) abort() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_ = e.Stop(ctx) // it may report calls that it had no time for
}

func (e *observedEngine) awaitEvent(kind gantry.EventKind, id string) gantry.Event {
	e.t.Helper()
	return e.events.await(e.t, "the event "+string(kind)+" "+id, 1, func(event gantry.Event) bool {
		return event.Kind == kind && event.JobID == id
	})[0]
}

// assertNoRedelivery looks behind the de-duplication, which keeps a second
// delivery from the handler.
func (e *observedEngine) assertNoRedelivery() {
	e.t.Helper()
	assert.Empty(e.t, e.events.matching(func(event gantry.Event) bool {
		return event.Kind == gantry.JobJoined || event.Kind == gantry.LeaseLapsed
	}))
}
