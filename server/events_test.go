package server_test

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
)

func TestEventsStreamUntilTheEngineStops(t *testing.T) {
	f := newFixture(t, config.Config{}).start(t)
	host := httptest.NewServer(f.api)
	defer host.Close()
	response, err := host.Client().Get(host.URL + "/v1/events")
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	assert.Equal(t, "text/event-stream", response.Header.Get("Content-Type"))
	f.call("POST", submitBulk, "a secret body")

	var heard strings.Builder
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if heard.WriteString(lines.Text() + "\n"); strings.Contains(lines.Text(), `"kind":"done"`) {
			require.NoError(t, f.engine.Stop(t.Context()))
		}
	}
	assert.Regexp(t, `(?s)^event: hello\n.*event: status\ndata: \{"name":"gantry".*event: message\ndata: \{"kind":"started".*"kind":"done"`, heard.String())
	assert.NotContains(t, heard.String(), "secret")
}

// stalledWriter is a browser that takes nothing.
type stalledWriter struct {
	http.ResponseWriter
	stalled  chan<- struct{}
	released <-chan struct{}
}

func (w stalledWriter) Write([]byte) (int, error) {
	w.stalled <- struct{}{}
	<-w.released
	return 0, http.ErrAbortHandler
}

func TestStalledStreamsHoldUpNoJobAndAreLimited(t *testing.T) {
	f := newFixture(t, config.Config{}).start(t)
	stalled, released := make(chan struct{}), make(chan struct{})
	defer close(released)
	for i := range 100 {
		target := "http://localhost/v1/events?include=status"
		if i == 0 {
			target += ",events"
		}
		go f.api.ServeHTTP(stalledWriter{httptest.NewRecorder(), stalled, released}, httptest.NewRequest(http.MethodGet, target, nil))
		<-stalled
	}
	assertProblem(t, f.call("GET", "/v1/events", ""), http.StatusTooManyRequests, "close some pages")

	id, err := f.engine.Submit(t.Context(), "bulk", engine.Submission{Body: []byte("a")})
	require.NoError(t, err)
	status, err := f.engine.Await(t.Context(), id)
	require.NoError(t, err)
	assert.Equal(t, gantry.StateDone, status.State)
}

func TestTheReadTokenChangesNothingAndOnlyListedHostsAreServed(t *testing.T) {
	f := newFixture(t, config.Config{Listen: ":7420", Token: "full", ReadToken: "look", Hosts: []string{"Ops.example.com"}}).start(t)
	const reader = "Authorization: Bearer look"
	for _, path := range []string{"/v1/status", "/v1/jobs", "/v1/history", "/v1/errors"} {
		assert.Equal(t, http.StatusOK, f.call("GET", path, "", reader, "Host: ops.EXAMPLE.com:443").Code, path)
		assertProblem(t, f.call("GET", path, "", "Authorization: Bearer "), http.StatusUnauthorized, "token")
	}
	for _, path := range []string{submitBulk, "/v1/leases", "/v1/lanes/bulk/pause"} {
		assertProblem(t, f.call("POST", path, "a", reader), http.StatusForbidden, "read_token changes nothing")
	}
	assertProblem(t, f.call("GET", "/v1/status", "", reader, "Host: evil.example.com"), http.StatusForbidden, "the setting hosts")
	assert.Equal(t, http.StatusOK, f.call("GET", "/readyz", "", "Host: 10.0.0.7:7420").Code, "a probe comes by the pod's address")
}
