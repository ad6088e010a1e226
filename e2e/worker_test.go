//go:build rocketmq

package e2e

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gantry/gantry"
)

// run is one call of a worker.
type run struct {
	id, lane, body string
	attempt        int
	started        time.Time
}

// recorder is a worker that notes its calls. It serves as a Go handler, or over HTTP.
type recorder struct {
	t *testing.T
	// work does the job. Without it every job succeeds at once.
	work         func(context.Context, run) error
	starts, ends journal[run]
}

func newRecorder(t *testing.T, work func(context.Context, run) error) *recorder {
	return &recorder{t: t, work: work}
}

func (r *recorder) Handle(ctx context.Context, job *gantry.Job) error {
	return r.do(ctx, run{id: job.ID, lane: job.Lane, body: string(job.Body), attempt: job.Attempt})
}

// serve returns the URL at which the recorder is an HTTP worker.
func (r *recorder) serve() string {
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err == nil {
			attempt, _ := strconv.Atoi(request.Header.Get("Gantry-Attempt"))
			err = r.do(request.Context(), run{
				id: request.Header.Get("Gantry-Job-Id"), lane: request.Header.Get("Gantry-Lane"), body: string(body), attempt: attempt,
			})
		}
		if err != nil {
			http.Error(response, err.Error(), http.StatusInternalServerError)
		}
	}))
	r.t.Cleanup(server.Close)
	return server.URL
}

func (r *recorder) do(ctx context.Context, call run) error {
	call.started = time.Now()
	r.starts.add(call)
	defer r.ends.add(call)
	if r.work == nil {
		return nil
	}
	return r.work(ctx, call)
}

// awaitStarts returns the first count runs.
func (r *recorder) awaitStarts(count int) []run {
	r.t.Helper()
	return r.starts.await(r.t, "jobs to start", count, func(run) bool { return true })
}

func (r *recorder) awaitStart(id string) run {
	r.t.Helper()
	return r.starts.await(r.t, "the start of job "+id, 1, runOf(id))[0]
}

func (r *recorder) awaitEnd(ids ...string) {
	r.t.Helper()
	for _, id := range ids {
		r.ends.await(r.t, "the end of job "+id, 1, runOf(id))
	}
}

func (r *recorder) assertNothingRanTwice() {
	r.t.Helper()
	seen := map[string]bool{}
	for _, call := range r.starts.all() {
		assert.False(r.t, seen[call.id], "job %q ran again", call.body)
		seen[call.id] = true
	}
}

func runOf(ids ...string) func(run) bool {
	return func(call run) bool { return slices.Contains(ids, call.id) }
}

// gate holds jobs in their slots until it opens.
type gate chan struct{}

func (g gate) open() { close(g) }

func (g gate) hold(ctx context.Context, _ run) error {
	select {
	case <-g:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// holdOnly holds the jobs with that body, and lets the others succeed at once.
func (g gate) holdOnly(body string) func(context.Context, run) error {
	return func(ctx context.Context, call run) error {
		if call.body != body {
			return nil
		}
		return g.hold(ctx, call)
	}
}

// lasting is work that takes a fixed time.
func lasting(duration time.Duration) func(context.Context, run) error {
	return func(context.Context, run) error {
		time.Sleep(duration)
		return nil
	}
}
