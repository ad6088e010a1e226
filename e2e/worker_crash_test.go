//go:build rocketmq

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/parsertest"
	"github.com/gantry/gantry/ledger"
)

// stubbornParser computes one piece of work until the gate opens, whoever hangs up.
func stubbornParser(t *testing.T, held string, finish gate) (parser *parsertest.Parser, url string) {
	parser = parsertest.New(func(call parsertest.Call) error {
		if call.String() == held {
			return finish.hold(t.Context(), run{})
		}
		return nil
	})
	server := httptest.NewServer(parser)
	t.Cleanup(server.Close)
	return parser, server.URL
}

func TestAKilledBinaryAddsNoCallToTheOneThatItLeft(t *testing.T) {
	t.Parallel()
	s, finish := newScene(t), make(gate)
	parser, url := stubbornParser(t, "bulk", finish)
	file := s.settingsFile(fmt.Sprintf(`worker: {http: {url: "%s/parse", idle: {url: "%[1]s/idle", when: "json.running == 0"}}}`, url))
	bulk := s.send(s.bulk, "bulk")
	first := launchReady(t, file)
	eventually(t, "the call", func() bool { return len(parser.Calls()) == 1 })
	first.kill()

	urgent := s.send(s.urgent, "urgent")
	var probes journal[string]
	parser.SetFront(func(w http.ResponseWriter, r *http.Request, parser http.Handler) {
		parser.ServeHTTP(w, r)
		probes.add(r.URL.Path)
	})
	second := launchReady(t, file)
	second.awaitState(gantry.StateQueued, urgent)
	probes.await(t, "idle probes", len(probes.all())+2, func(string) bool { return true })
	finish.open()
	second.awaitDone(bulk, urgent)
	assert.Equal(t, []string{"bulk", "urgent", "bulk"}, parser.Begun())
	assert.Equal(t, 1, parser.Peak())
}

func TestATaskItsSlicesAndItsDeliverySurviveKills(t *testing.T) {
	t.Parallel()
	s, finish := newStrictScene(t), make(gate)
	parser, url := stubbornParser(t, "bulk[2-2]", finish)
	var (
		appIsUp   atomic.Bool
		callbacks journal[string]
	)
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil && appIsUp.Load() {
			callbacks.add(string(body))
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(app.Close)
	file := s.settingsFile(fmt.Sprintf(`worker:
  targets: [%q]
  slices: {pages: "{{ body == 'bulk' ? 3 : 1 }}", size: 1}
  http:
    url: "{{ target }}/tasks?pages={{ slice.range }}"
    poll:
      url: "{{ target }}/tasks/{{ response.call.id }}"
      rules: [{when: "json.status == 'running'", then: pending}]
    fetch: {url: "{{ target }}/tasks/{{ response.call.id }}/result"}
    cooldown: manual
  deliver: {url: %q, json: "{{ result }}"}`, url, app.URL))

	bulk := s.send(s.bulk, "bulk")
	watchingSecondSlice := func(r ledger.Record) bool { return running(r) && r.Task.Watched && r.Progress.Done == 1 }
	first := launchReady(t, file)
	s.awaitStored(watchingSecondSlice, bulk)
	first.kill()

	// With no idle probe and a manual cool-down, only the task itself can show that the slot is free.
	urgent := s.send(s.urgent, "urgent")
	second := launchReady(t, file)
	second.awaitState(gantry.StateRunning, bulk)
	second.awaitState(gantry.StateQueued, urgent)
	finish.open()
	s.awaitStored(func(r ledger.Record) bool { return r.Delivery.Failures > 0 }, bulk, urgent)
	second.kill()

	appIsUp.Store(true)
	third := launchReady(t, file)
	third.awaitDone(bulk, urgent)
	assert.Equal(t, "bulk[1-1] bulk[2-2] urgent[1-1] bulk[3-3]", strings.Join(parser.Begun(), " "))
	assert.Equal(t, 1, parser.Peak())
	require.ElementsMatch(t, []string{`["urgent[1-1]"]`, `["bulk[1-1]","bulk[2-2]","bulk[3-3]"]`}, callbacks.all())
	s.awaitStored(settled, bulk, urgent)
}
