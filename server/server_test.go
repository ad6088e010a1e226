package server_test

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/server"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const submitBulk = "/v1/lanes/bulk/jobs"

var quiet = slog.New(slog.DiscardHandler)

// fixture is the API of an engine that passes on the jobs it gets.
type fixture struct {
	engine *engine.Engine
	api    http.Handler
	jobs   chan gantry.Job
}

func newFixture(t *testing.T, settings config.Config) *fixture {
	t.Helper()
	jobs := make(chan gantry.Job, 8)
	f := newFixtureFor(t, settings, func(_ context.Context, job *gantry.Job) error {
		jobs <- *job
		return nil
	})
	f.jobs = jobs
	return f
}

func newFixtureFor(t *testing.T, settings config.Config, handler gantry.HandlerFunc) *fixture {
	t.Helper()
	settings.DataDir = t.TempDir()
	e, err := engine.New(settings, engine.Options{Logger: quiet, Handler: handler})
	require.NoError(t, err)
	return &fixture{engine: e, api: server.New(e, quiet)}
}

func (f *fixture) start(t *testing.T) *fixture {
	t.Helper()
	require.NoError(t, f.engine.Start(t.Context()))
	t.Cleanup(func() { assert.NoError(t, f.engine.Stop(context.Background())) })
	require.Eventually(t, func() bool { return f.engine.Ready() == nil }, 5*time.Second, time.Millisecond)
	return f
}

// call takes headers as "Name: value".
func (f *fixture) call(method, target, body string, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(context.Background(), method, "http://127.0.0.1:7420"+target, strings.NewReader(body))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
		if name == "Host" {
			request.Host = value
		}
	}
	response := httptest.NewRecorder()
	f.api.ServeHTTP(response, request)
	return response
}

func assertProblem(t *testing.T, response *httptest.ResponseRecorder, status int, text string) {
	t.Helper()
	assert.Equal(t, status, response.Code, response.Body)
	assert.Equal(t, "application/problem+json", response.Header().Get("Content-Type"))
	var problem huma.ErrorModel
	require.NoError(t, json.Unmarshal(response.Body.Bytes(), &problem))
	assert.Equal(t, status, problem.Status)
	assert.Contains(t, response.Body.String(), text)
}

func TestSubmit(t *testing.T) {
	f := newFixture(t, config.Config{}).start(t)
	for _, body := range []string{"a=b&\x00\xff", strings.Repeat("x", broker.MaxSendSize)} {
		response := f.call("POST", submitBulk+"?tag=pdf", body, "Content-Type: application/x-www-form-urlencoded")
		require.Equal(t, http.StatusAccepted, response.Code, response.Body)
		job := <-f.jobs
		assert.JSONEq(t, `{"id": "`+job.ID+`"}`, response.Body.String())
		assert.Equal(t, "bulk pdf", job.Lane+" "+job.Tag)
		assert.Equal(t, body, string(job.Body))
	}
}

func TestRefusals(t *testing.T) {
	f := newFixture(t, config.Config{}).start(t)
	assertProblem(t, f.call("POST", "/v1/lanes/blk/jobs", "x"), 404, "the lanes are urgent, bulk")
	assertProblem(t, f.call("POST", submitBulk, strings.Repeat("x", broker.MaxSendSize+1)), 413, "send its URL")
	assertProblem(t, f.call("POST", submitBulk, ""), 422, "body")
	assertProblem(t, f.call("POST", submitBulk+"?tag=a%7Cb", "x"), 422, "tag")
	assertProblem(t, f.call("POST", submitBulk+"?dealy=1h", "x"), 422, "query.dealy")
	assertProblem(t, f.call("POST", submitBulk+"?tag=a&tag=b", "x"), 400, "repeated")
	assertProblem(t, f.call("POST", submitBulk+"?tag=100%", "x"), 400, "percent-encode")
	assertProblem(t, f.call("GET", submitBulk, ""), 405, "takes POST")
	assertProblem(t, f.call("GET", "/v2", ""), 404, "no such route")
	assert.Empty(t, f.jobs)
}

func TestProbesAndStatus(t *testing.T) {
	f := newFixture(t, config.Config{})
	assert.Equal(t, 200, f.call("GET", "/healthz", "").Code)
	assert.Equal(t, 200, f.call("GET", "/v1/status", "").Code)
	assertProblem(t, f.call("GET", "/readyz", ""), 503, "")
	assertProblem(t, f.call("POST", submitBulk, "x"), 503, "")

	f.start(t)
	assert.Equal(t, 200, f.call("GET", "/readyz", "").Code)
	var status map[string]any
	require.NoError(t, json.Unmarshal(f.call("GET", "/v1/status", "").Body.Bytes(), &status))
	for _, key := range []string{"lanes", "slots", "actors"} {
		assert.Contains(t, status, key)
	}
	assert.Contains(t, f.call("GET", "/openapi.json", "").Body.String(), `"/v1/lanes/{lane}/jobs"`)
}

func TestToken(t *testing.T) {
	f := newFixture(t, config.Config{Listen: "0.0.0.0:7420", Token: "secret"})
	for _, wrong := range []string{"", "secret", "Bearer", "Bearer secre", "Basic secret"} {
		assertProblem(t, f.call("POST", submitBulk, "x", "Authorization: "+wrong), 401, "token")
	}
	assertProblem(t, f.call("GET", "/healthz/../v1/status", ""), 401, "token")
	assert.Equal(t, 200, f.call("GET", "/v1/status", "", "Authorization: bearer secret", "Host: gantry.internal").Code)
	assert.Equal(t, 200, f.call("GET", "/healthz", "").Code)
	assertProblem(t, f.call("GET", "/readyz", ""), 503, "send the token")
	assert.NotContains(t, f.call("GET", "/readyz", "", "Authorization: Bearer secret").Body.String(), "send the token")
}

func TestBrowsersOfOtherSitesAreRefused(t *testing.T) {
	f := newFixture(t, config.Config{})
	for _, header := range []string{"Host: other.example:7420", "Host: localhost.example", "Origin: http://other.example", "Sec-Fetch-Site: cross-site"} {
		assertProblem(t, f.call("POST", submitBulk, "x", header), 403, "")
		assertProblem(t, f.call("GET", "/v1/status", "", header), 403, "")
	}
	for _, headers := range [][]string{
		{"Host: localhost"}, {"Host: [::1]:7420"}, {"Origin: http://127.0.0.1:7420"}, {"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"},
	} {
		assert.Equal(t, 200, f.call("GET", "/v1/status", "", headers...).Code, headers)
	}
}

func TestAHostsServerNeedsATokenOffLoopback(t *testing.T) {
	status := func(token config.Secret, local net.IP) *httptest.ResponseRecorder {
		ctx := context.WithValue(t.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: local, Port: 80})
		request, response := httptest.NewRequestWithContext(ctx, http.MethodGet, "http://localhost/v1/status", nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer secret")
		newFixture(t, config.Config{Token: token}).api.ServeHTTP(response, request)
		return response
	}
	assertProblem(t, status("", net.IPv4(192, 0, 2, 1)), 403, "set token")
	assert.Equal(t, 200, status("secret", net.IPv4(192, 0, 2, 1)).Code)
	assert.Equal(t, 200, status("", net.IPv6loopback).Code)
}

func TestListener(t *testing.T) {
	api := newFixture(t, config.Config{}).api
	listener, err := server.Listen(t.Context(), "127.0.0.1:0", api, quiet)
	require.NoError(t, err)
	defer listener.Close(t.Context())

	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, listener.URL()+"/healthz", nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	assert.JSONEq(t, `{"status": "ok"}`, string(body))

	_, err = server.Listen(t.Context(), strings.TrimPrefix(listener.URL(), "http://"), api, quiet)
	assert.ErrorContains(t, err, "set listen to another")
}
