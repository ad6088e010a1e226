//go:build rocketmq

package e2e

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
)

// This test takes the shared server down, so it is not parallel. A restart costs
// many seconds, so all that needs one happens here.
func TestOutages(t *testing.T) {
	s, finish := newScene(t), make(gate)
	settings, worker := s.settings(), newRecorder(t, finish.holdOnly("long"))
	settings.Slots = 2
	engine := startEngine(t, settings, worker)
	long := s.send(s.bulk, "long")
	worker.awaitStart(long)
	s.awaitFetching(engine, worker, "the start")

	require.NoError(t, s.server.RestartProxy())
	s.awaitFetching(engine, worker, "the proxy's return")

	// A killed broker forgets its latest acknowledgements, and delivers those jobs again.
	latecomer := newScene(t)
	waiting := latecomer.send(latecomer.urgent, "sent before the crash")
	require.NoError(t, s.server.StopBrokers())
	// The other tests need the brokers, however this one ends.
	startBrokers := sync.OnceValue(s.server.StartBrokers)
	t.Cleanup(func() { assert.NoError(t, startBrokers()) })
	eventually(t, "the engine to miss the broker", func() bool { return engine.Ready() != nil })

	lateWorker := newRecorder(t, nil)
	binary := launch(t, "run", "-c", latecomer.settingsFile(httpWorker(lateWorker)))
	binary.awaitLog("waiting for the broker")
	assert.Equal(t, http.StatusServiceUnavailable, binary.probe("/readyz"))
	assert.Equal(t, http.StatusOK, binary.probe("/healthz"))

	require.NoError(t, startBrokers())
	s.awaitFetching(engine, worker, "the broker's return")
	binary.awaitReadiness(http.StatusOK)
	lateWorker.awaitEnd(waiting)

	require.Empty(t, worker.ends.matching(runOf(long)), "the outages must not cancel the job")
	finish.open()
	assert.Equal(t, 1, engine.awaitEvent(gantry.JobDone, long).Attempt)
	engine.calls.awaitAcks(long)
	eventually(t, "the engine to be ready", func() bool { return engine.Ready() == nil })
	worker.assertNothingRanTwice()
	joined := engine.events.matching(func(event gantry.Event) bool { return event.Kind == gantry.JobJoined })
	t.Logf("%d second deliveries joined their jobs", len(joined))
}

// awaitFetching sends jobs until each lane has run one from each broker.
func (s *scene) awaitFetching(engine *observedEngine, worker *recorder, after string) {
	s.t.Helper()
	began := time.Now()
	for _, lane := range engine.Settings().Lanes {
		for sources := map[string]bool{}; len(sources) < s.server.Options().Brokers; {
			require.Less(s.t, time.Since(began), patience, "lane %s has had jobs only from %v", lane.Name, sources)
			id := s.sendAfterOutage(lane, "probe")
			worker.awaitEnd(id)
			sources[engine.calls.sourceOf(id)] = true
		}
	}
	s.t.Logf("every lane had run a job from every broker %v after %s", time.Since(began), after)
}
