package server_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/server"
)

func newTakeFixture(t *testing.T) *fixture {
	t.Helper()
	e, err := engine.New(config.Config{DataDir: t.TempDir(), Drain: config.NoWait, Worker: config.Worker{Take: &config.Take{}}}, engine.Options{Logger: quiet})
	require.NoError(t, err)
	return (&fixture{engine: e, api: server.New(e, quiet)}).start(t)
}

func decoded[T any](t *testing.T, response *httptest.ResponseRecorder) (value T) {
	t.Helper()
	require.Less(t, response.Code, 300, response.Body)
	require.NoError(t, json.Unmarshal(response.Body.Bytes(), &value))
	return value
}

func (f *fixture) take(t *testing.T) (path string, job server.TakenJob) {
	t.Helper()
	taken := decoded[server.Taken](t, f.call("POST", "/v1/leases?wait=20s&lanes=urgent,bulk", ""))
	require.Len(t, taken.Leases, 1)
	return "/v1/leases/" + taken.Leases[0].ID, taken.Leases[0].Job
}

func TestAJobIsTakenGivenBackAndFinished(t *testing.T) {
	f := newTakeFixture(t)
	assert.JSONEq(t, `{"leases": []}`, f.call("POST", "/v1/leases", "").Body.String())
	f.call("POST", submitBulk+"?tag=pdf", "\xff\x00")
	lease, job := f.take(t)
	assert.Equal(t, "pdf \xff\x00", job.Tag+" "+string(job.BodyBase64))
	assert.InDelta(t, 3600, decoded[server.Extended](t, f.call("POST", lease+"/extend?duration=1h", "")).Seconds, 60)

	// curl -d calls its body a form.
	const saved = `{"checkpoint": {"id": 9007199254740993}, "output": "one ", "progress": {"done": 1, "total": 2}}`
	for range 2 {
		assert.False(t, decoded[server.Extended](t, f.call("POST", lease+"/extend", saved, "Content-Type: application/x-www-form-urlencoded")).Yield)
	}
	require.NoError(t, f.engine.Pause(t.Context(), "bulk"))
	assert.True(t, decoded[server.Extended](t, f.call("POST", lease+"/extend", "")).Yield)
	assert.Equal(t, http.StatusNoContent, f.call("POST", lease+"/fail?outcome=yield", "").Code)
	require.NoError(t, f.engine.Resume(t.Context(), "bulk"))

	next, job := f.take(t)
	assert.Equal(t, `{"id":9007199254740993}`, string(job.Checkpoint))
	assert.Equal(t, 1, job.Attempt)
	for _, verb := range []string{"/extend", "/done", "/fail"} {
		assertProblem(t, f.call("POST", lease+verb, ""), http.StatusGone, "the lease is over")
	}
	assert.Equal(t, http.StatusNoContent, f.call("POST", next+"/done", "two").Code)
	assertProblem(t, f.call("POST", next+"/done", "three"), http.StatusGone, "the lease is over")
	_, err := f.engine.Await(t.Context(), job.ID)
	require.NoError(t, err)
	result, _ := io.ReadAll(f.call("GET", "/v1/jobs/"+job.ID+"/result", "").Body)
	assert.Equal(t, "one two", string(result))
}

func TestTakeRefusals(t *testing.T) {
	assertProblem(t, newFixture(t, config.Config{}).start(t).call("POST", "/v1/leases", ""), http.StatusConflict, "take: {}")
	f := newTakeFixture(t)
	assertProblem(t, f.call("POST", "/v1/leases?lanes=nope", ""), http.StatusNotFound, "urgent, bulk")
	assertProblem(t, f.call("POST", "/v1/leases?max=5000", ""), http.StatusUnprocessableEntity, "1000")

	f.call("POST", submitBulk, "text")
	lease, job := f.take(t)
	assertProblem(t, f.call("POST", lease+"/extend", `{"output": "x"}`), http.StatusUnprocessableEntity, "without a checkpoint")
	assertProblem(t, f.call("POST", lease+"/extend", `{"chekpoint": 1}`), http.StatusUnprocessableEntity, "chekpoint")
	assertProblem(t, f.call("POST", lease+"/fail?wait=1m", ""), http.StatusUnprocessableEntity, "outcome=snooze")
	assert.Equal(t, http.StatusNoContent, f.call("POST", lease+"/fail?outcome=fail", "it is torn\n").Code)
	status, err := f.engine.Await(t.Context(), job.ID)
	require.NoError(t, err)
	assert.Equal(t, gantry.StateDead, status.State)
	assert.Equal(t, "it is torn", status.Error)
}
