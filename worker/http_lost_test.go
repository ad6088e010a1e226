package worker_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
)

func TestHTTPCallIsNeverRepeated(t *testing.T) {
	var calls atomic.Int32
	handler := calling(t, serve(t, func(http.ResponseWriter, *http.Request) {
		if calls.Add(1) > 1 {
			panic(http.ErrAbortHandler)
		}
	}).URL)
	_, err := handle(t, handler, "leaves a connection that could be reused")
	require.NoError(t, err)

	_, err = handle(t, handler, "is read, and then dropped")
	assertOutcome(t, gantry.OutcomeUnknown, err)
	assert.EqualValues(t, 2, calls.Load())
}

func TestHTTPServerThatClosesUnannounced(t *testing.T) {
	handler := calling(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		connection, _, err := http.NewResponseController(w).Hijack()
		if assert.NoError(t, err) {
			_, _ = io.WriteString(connection, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
			_ = connection.Close()
		}
	}).URL)
	for range 200 {
		_, err := handle(t, handler, "job")
		require.NoError(t, err)
	}
}

func TestHTTPServerThatClosesWithoutReadingTheBody(t *testing.T) {
	body := strings.Repeat("x", 4<<20)
	for answer, want := range map[string]gantry.Outcome{
		"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n": gantry.OutcomeFail,
		"": gantry.OutcomeUnknown,
	} {
		handler := calling(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
			connection, _, err := http.NewResponseController(w).Hijack()
			if assert.NoError(t, err) {
				_, _ = io.WriteString(connection, answer)
				_ = connection.Close()
			}
		}).URL)
		for range 30 {
			_, err := handle(t, handler, body)
			assertOutcome(t, want, err)
		}
	}
}

func TestHTTPAnswerCutShortIsUnknown(t *testing.T) {
	_, err := handle(t, calling(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "page 1")
	}).URL), "job")
	assertOutcome(t, gantry.OutcomeUnknown, err)
}

func TestHTTPWorkerThatComputesOnAfterAHangUp(t *testing.T) {
	var computing atomic.Int32
	finish, finished := make(chan struct{}), make(chan struct{})
	ctx, cancel := context.WithCancelCause(t.Context())
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Key") != "k":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/jobs":
			_, _ = fmt.Fprintf(w, `{"running": %d}`, computing.Load())
		default:
			computing.Add(1)
			cancel(gantry.ErrTimeout)
			<-finish
			computing.Add(-1)
			close(finished)
		}
	})
	probed := newHandler(t, config.Worker{HTTP: &config.HTTP{
		Request: config.Request{URL: server.URL, Headers: map[string]config.Secret{"Key": "k"}},
		Idle:    &config.Idle{URL: server.URL + "/jobs", When: "json.running == 0"},
	}}).(gantry.Remote)
	unprobed := calling(t, server.URL).(gantry.Remote)

	err := probed.Handle(ctx, newJob("job", io.Discard))
	assertOutcome(t, gantry.OutcomeUnknown, err)
	assert.ErrorIs(t, err, gantry.ErrTimeout)
	assert.False(t, probed.Idle(t.Context(), ""))

	close(finish)
	<-finished
	assert.True(t, probed.Idle(t.Context(), ""))
	assert.False(t, unprobed.Idle(t.Context(), ""), "a worker that accepts connections may be computing")

	server.Close()
	assert.True(t, probed.Idle(t.Context(), ""))
	assert.True(t, unprobed.Idle(t.Context(), ""))
}

func TestHTTPProbeOnAnotherServer(t *testing.T) {
	sidecar := serve(t, func(_ http.ResponseWriter, r *http.Request) { assert.Empty(t, r.Header.Get("Key")) })
	handler := newHandler(t, config.Worker{HTTP: &config.HTTP{
		Request: config.Request{URL: serve(t, nil).URL, Headers: map[string]config.Secret{"Key": "k"}}, Idle: &config.Idle{URL: sidecar.URL},
	}}).(gantry.Remote)
	assert.True(t, handler.Idle(t.Context(), ""))

	sidecar.Close()
	assert.False(t, handler.Idle(t.Context(), ""), "a dead probe says nothing about the worker")
}

func TestHTTPCancelledBeforeSending(t *testing.T) {
	for cause, want := range map[error]gantry.Outcome{gantry.ErrTimeout: gantry.OutcomeBusy, gantry.ErrStopping: gantry.OutcomeRetry} {
		silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		require.NoError(t, err)
		handler := calling(t, "https://"+silent.Addr().String())
		ctx, cancel := context.WithCancelCause(t.Context())
		returned := make(chan error)
		go func() { returned <- handler.Handle(ctx, newJob("job", io.Discard)) }()

		inHandshake, err := silent.Accept()
		require.NoError(t, err)
		cancel(cause)
		assertOutcome(t, want, <-returned)
		require.NoError(t, inHandshake.Close())
		require.NoError(t, silent.Close())
	}
}
