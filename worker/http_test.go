package worker_test

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
)

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func calling(t *testing.T, url string) gantry.Handler {
	t.Helper()
	return newHandler(t, config.Worker{HTTP: &config.HTTP{Request: config.Request{URL: url}}})
}

func TestHTTPRequest(t *testing.T) {
	requests := make(chan *http.Request, 1)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests <- r
		_, _ = io.Copy(w, r.Body)
	})
	handler := newHandler(t, config.Worker{HTTP: &config.HTTP{Request: config.Request{
		URL: server.URL + "/files/{{ json.name }}?id={{ json.id }}", Method: "put",
		Headers: map[string]config.Secret{"authorization": "Bearer key", "X-Lane": "{{ lane }}", "host": "parser"},
	}}})
	const body = `{"name": "a/b c", "id": 1234567890123456789}`
	result, err := handle(t, handler, body)
	require.NoError(t, err)
	assert.JSONEq(t, body, result)

	request := <-requests
	assert.Equal(t, "PUT parser/files/a%2Fb%20c?id=1234567890123456789", request.Method+" "+request.Host+request.RequestURI)
	for name, want := range map[string]string{
		"Gantry-Job-Id": "A1", "Gantry-Lane": "bulk", "Gantry-Attempt": "2", "Idempotency-Key": "bulk:A1:0",
		"Authorization": "Bearer key", "X-Lane": "bulk", "Content-Type": "application/json",
	} {
		assert.Equal(t, want, request.Header.Get(name), name)
	}

	_, err = handle(t, handler, `{"id": 1}`)
	assertOutcome(t, gantry.OutcomeFail, err)
	assert.Empty(t, requests)
}

func TestHTTPStatuses(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.URL.Query().Get("status"))
		w.WriteHeader(status)
		_, _ = io.WriteString(w, "hunter2")
	})
	handler := calling(t, strings.Replace(server.URL, "//", "//user:hunter2@", 1)+"/hunter2?key=hunter2&status={{ body }}")
	for outcome, statuses := range map[gantry.Outcome][]int{
		gantry.OutcomeDone:    {200, 201, 204},
		gantry.OutcomeFail:    {400, 409, 413, 422},
		gantry.OutcomeBusy:    {429, 502, 503, 401, 403, 404, 405, 302},
		gantry.OutcomeUnknown: {202, 504},
		gantry.OutcomeRetry:   {408, 500, 501},
	} {
		for _, status := range statuses {
			result, err := handle(t, handler, strconv.Itoa(status))
			assertOutcome(t, outcome, err)
			if err == nil {
				continue
			}
			assert.Empty(t, result)
			assert.NotContains(t, err.Error(), "hunter2")
			if outcome == gantry.OutcomeBusy && status < 429 {
				assert.ErrorIs(t, err, gantry.ErrMisconfigured)
			} else {
				assert.NotErrorIs(t, err, gantry.ErrMisconfigured)
			}
		}
	}
}

func TestHTTPRetryAfter(t *testing.T) {
	handler := calling(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Date", "Mon, 01 Jan 2001 00:00:00 GMT")
		w.Header().Set("Retry-After", r.URL.Query().Get("wait"))
		w.WriteHeader(http.StatusTooManyRequests)
	}).URL+"?wait={{ body }}")
	for header, want := range map[string]time.Duration{
		"7": 7 * time.Second, "Mon, 01 Jan 2001 00:01:00 GMT": time.Minute, "99999999999999999999": time.Hour, "-1": 0, "soon": 0,
	} {
		_, err := handle(t, handler, header)
		_, wait := gantry.OutcomeOf(err)
		assert.Equal(t, want, wait, header)
	}
}

func TestHTTPRedirects(t *testing.T) {
	var strays atomic.Int32
	other := serve(t, func(http.ResponseWriter, *http.Request) { strays.Add(1) })
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/same":
			http.Redirect(w, r, "/parse", http.StatusTemporaryRedirect)
		case "/other":
			http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
		case "/as-get":
			http.Redirect(w, r, "/parse", http.StatusFound)
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusPermanentRedirect)
		default:
			_, _ = io.Copy(w, r.Body)
		}
	})
	handler := calling(t, server.URL+"/{{ body }}")
	result, err := handle(t, handler, "same")
	require.NoError(t, err)
	assert.Equal(t, "same", result)
	for _, path := range []string{"other", "as-get", "loop"} {
		_, err := handle(t, handler, path)
		assert.ErrorIs(t, err, gantry.ErrMisconfigured, path)
	}
	assert.Zero(t, strays.Load())
}

func TestHTTPWorkerThatWasNotReachedIsBusy(t *testing.T) {
	down := serve(t, nil)
	down.Close()
	_, err := handle(t, calling(t, down.URL+"?key=hunter2"), "job")
	assertOutcome(t, gantry.OutcomeBusy, err)
	assert.NotContains(t, err.Error(), "hunter2")

	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelInfo)
	untrusted.StartTLS()
	defer untrusted.Close()
	for _, url := range []string{untrusted.URL, strings.Replace(serve(t, nil).URL, "http", "https", 1)} {
		_, err = handle(t, calling(t, url), "job")
		assertOutcome(t, gantry.OutcomeBusy, err)
		assert.ErrorIs(t, err, gantry.ErrMisconfigured)
	}
}

func TestHTTPResultErrorKeepsItsOutcome(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 1<<20)) })
	err := calling(t, server.URL).Handle(t.Context(), newJob("job", fullDisk))
	assertOutcome(t, gantry.OutcomeFail, err)
	assert.ErrorIs(t, err, io.ErrShortWrite)
}
