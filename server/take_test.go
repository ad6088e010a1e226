package server_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/server"
)

// Many clients send {} with every POST, and net/http hears of no hang-up while a body is unread.
func TestAWorkerThatSentABodyAndHungUpGetsNoJob(t *testing.T) {
	f, left := newTakeFixture(t), make(chan struct{})
	ctx, hangUp := context.WithCancel(t.Context())
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hangUp()
		f.api.ServeHTTP(w, r)
		close(left)
	}))
	t.Cleanup(api.Close)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, api.URL+"/v1/leases?wait=15s", strings.NewReader("{}"))
	require.NoError(t, err)
	_, err = api.Client().Do(request) //nolint:bodyclose // There is no answer.
	require.ErrorIs(t, err, context.Canceled)
	select {
	case <-left:
	case <-time.After(10 * time.Second):
		t.Error("the worker still waits for a job")
	}
}

func TestACheckpointThatGrowsTooLargeWhenStoredChangesNothing(t *testing.T) {
	f := newTakeFixture(t)
	f.call("POST", submitBulk, "text")
	lease, job := f.take(t)
	markup := `{"checkpoint": "` + strings.Repeat("<p>", 100_000) + `", "output": "lost "}`
	assertProblem(t, f.call("POST", lease+"/extend", markup), http.StatusRequestEntityTooLarge, "checkpoint")
	assert.False(t, decoded[server.Extended](t, f.call("POST", lease+"/extend", `{"checkpoint": 1, "output": "one"}`)).Yield)
	assert.Equal(t, http.StatusNoContent, f.call("POST", lease+"/done", "").Code)
	_, err := f.engine.Await(t.Context(), job.ID)
	require.NoError(t, err)
	assert.Equal(t, "one", f.call("GET", "/v1/jobs/"+job.ID+"/result", "").Body.String())
}
