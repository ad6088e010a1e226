package server_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/server"
)

// obey fails or loses a job that says so, and otherwise returns its body.
func obey(_ context.Context, job *gantry.Job) error {
	switch body := string(job.Body); {
	case body == "fail" && job.Replay == 0:
		return gantry.Fail(errors.New("no such file"))
	case body == "lose" && job.Attempt == 1:
		return gantry.Unknown(errors.New("hung up"))
	}
	_, err := job.Result().Write(job.Body)
	return err
}

func decode[T any](t *testing.T, response *httptest.ResponseRecorder) (decoded T) {
	t.Helper()
	require.Equal(t, 2, response.Code/100, response.Body)
	require.NoError(t, json.Unmarshal(response.Body.Bytes(), &decoded))
	return decoded
}

// submit returns the path of the new job.
func (f *fixture) submit(t *testing.T, query, body string) string {
	t.Helper()
	return "/v1/jobs/" + decode[server.Submitted](t, f.call("POST", submitBulk+query, body)).ID
}

func (f *fixture) job(t *testing.T, method, target string) engine.JobStatus {
	t.Helper()
	return decode[engine.JobStatus](t, f.call(method, target, ""))
}

func (f *fixture) list(t *testing.T, query string) engine.JobPage {
	t.Helper()
	return decode[engine.JobPage](t, f.call("GET", "/v1/jobs?"+query, ""))
}

func (f *fixture) awaitListed(t *testing.T, query string, count int) {
	t.Helper()
	require.Eventually(t, func() bool { return len(f.list(t, query).Jobs) == count }, 10*time.Second, 2*time.Millisecond, query)
}

func TestWaitAndResult(t *testing.T) {
	f := newFixtureFor(t, config.Config{}, obey).start(t)
	const page = "<html><script>alert(1)</script>"
	sent := time.Now()
	path := f.submit(t, "?delay=200ms", page)
	assert.Equal(t, gantry.StateDone, f.job(t, "GET", path+"?wait=10s").State)
	assert.GreaterOrEqual(t, time.Since(sent), 200*time.Millisecond)

	result := f.call("GET", path+"/result", "", "Accept: text/html")
	assert.Equal(t, page, result.Body.String())
	assert.Equal(t, "application/octet-stream", result.Header().Get("Content-Type"))
	assert.Equal(t, "nosniff", result.Header().Get("X-Content-Type-Options"))
	assert.Equal(t, "31", result.Header().Get("Content-Length"))
	assert.Empty(t, f.call("HEAD", path+"/result", "").Body.String())
}

func TestAWaitThatRunsOut(t *testing.T) {
	f := newFixtureFor(t, config.Config{}, obey).start(t)
	path := f.submit(t, "?delay=1h", "x")
	assert.Equal(t, gantry.StateDelayed, f.job(t, "GET", path+"?wait=20ms").State)
	assertProblem(t, f.call("GET", path+"/result", ""), 409, "delayed")
	assertProblem(t, f.call("GET", "/v1/jobs/nope?wait=20ms", ""), 404, "nope")
	assertProblem(t, f.call("GET", path+"?wait=30", ""), 422, "has no unit")
}

func TestAChangeLeavesAJobThatHasMovedOn(t *testing.T) {
	f := newFixtureFor(t, config.Config{}, obey).start(t)
	path := f.submit(t, "?delay=1h", "x")
	for _, verb := range []string{"/cancel", "/retry", "/promote"} {
		assertProblem(t, f.call("POST", path+verb+"?if_state=dead", ""), 409, "delayed by now")
	}
	assertProblem(t, f.call("POST", path+"/cancel?if_state=buried", ""), 422, "if_state")
	assert.Equal(t, gantry.StateCancelled, f.job(t, "POST", path+"/cancel?if_state=queued,delayed").State)
}

func TestAStopEndsEveryWait(t *testing.T) {
	f := newFixtureFor(t, config.Config{}, obey).start(t)
	path, answers := f.submit(t, "?delay=1h", "x"), make(chan *httptest.ResponseRecorder)
	go func() { answers <- f.call("GET", path+"?wait=1h", "") }()
	f.awaitListed(t, "state=delayed", 1)
	require.NoError(t, f.engine.Stop(t.Context()))
	assertProblem(t, <-answers, 503, "not running")
}

func TestTimesInAQuery(t *testing.T) {
	f := newFixtureFor(t, config.Config{Timezone: "Asia/Shanghai"}, obey).start(t)
	for _, at := range []string{"2100-01-01T08:00:00%2B08:00", "2100-01-01T08:00:00+08:00", "2100-01-01+08:00", "4102444800000"} {
		assert.WithinDuration(t, time.Unix(4102444800, 0), f.job(t, "GET", f.submit(t, "?at="+at, "x")).Due, 0, at)
	}
	assertProblem(t, f.call("POST", submitBulk+"?delay=soon", "x"), 422, "query.delay")
	assertProblem(t, f.call("POST", submitBulk+"?expires=01/02/2100", "x"), 422, "year first")
	assertProblem(t, f.call("POST", submitBulk+"?delay=0&at=4102444800", "x"), 422, "keep one")
	assertProblem(t, f.call("POST", submitBulk+"?key=%FF", "x"), 422, "UTF-8")
	assert.Equal(t, gantry.StateExpired, f.job(t, "GET", f.submit(t, "?expires=2020-01-01", "x")+"?wait=10s").State)
}

func TestListing(t *testing.T) {
	f := newFixtureFor(t, config.Config{}, obey).start(t)
	assert.Contains(t, f.call("GET", "/v1/jobs?state=&lane=&key=", "").Body.String(), `"jobs":[]`)
	longKey := strings.Repeat("k", 300)
	f.submit(t, "?delay=1h&key="+longKey, "x")
	f.submit(t, "?delay=1h", "x")
	f.submit(t, "", "fail")
	for _, c := range []struct {
		query string
		count int
	}{
		{"state=dead", 1}, {"state=delayed", 2}, {"key=" + longKey, 1}, {"error=such+file", 1},
		{"lane=bulk&since=1h", 3}, {"lane=urgent", 0}, {"since=2100-01-01T00:00:00Z", 0},
	} {
		f.awaitListed(t, c.query, c.count)
	}

	first := f.list(t, "limit=2")
	second := f.list(t, "limit=2&cursor="+first.Next)
	sameJob := func(a, b engine.JobStatus) bool { return a.ID == b.ID }
	assert.True(t, slices.EqualFunc(f.list(t, "").Jobs, append(first.Jobs, second.Jobs...), sameJob))
	assert.Empty(t, second.Next)

	assertProblem(t, f.call("GET", "/v1/jobs?lane=blk", ""), 404, "the lanes are")
	for _, bad := range []string{"state=failed", "limit=1001", "cursor=!", "since=yesterday"} {
		assertProblem(t, f.call("GET", "/v1/jobs?"+bad, ""), 422, strings.Split(bad, "=")[0])
	}
}

func TestChanges(t *testing.T) {
	f := newFixtureFor(t, config.Config{}, obey).start(t)
	dead, delayed := f.submit(t, "", "fail"), f.submit(t, "?delay=1h", "x")
	assert.Contains(t, f.job(t, "GET", dead+"?wait=10s").Error, "no such file")
	f.job(t, "POST", dead+"/retry")
	assert.Equal(t, gantry.StateDone, f.job(t, "GET", dead+"?wait=10s").State)

	f.awaitListed(t, "state=delayed", 1)
	assertProblem(t, f.call("POST", delayed+"/promote?lane=blk", ""), 404, "the lanes are")
	assert.Equal(t, "urgent", f.job(t, "POST", delayed+"/promote").Lane)
	assert.Equal(t, gantry.StateCancelled, f.job(t, "POST", delayed+"/cancel").State)

	for _, action := range []string{"/cancel", "/retry", "/promote"} {
		assertProblem(t, f.call("POST", dead+action, ""), 409, "done")
		assertProblem(t, f.call("POST", "/v1/jobs/nope"+action, ""), 404, "nope")
	}
}

func TestRelease(t *testing.T) {
	f := newFixtureFor(t, config.Config{Retry: config.Retry{First: config.NoWait}}, obey).start(t)
	assertProblem(t, f.call("POST", "/v1/slots/1/release", ""), 409, "")
	assertProblem(t, f.call("POST", "/v1/slots/2/release", ""), 404, "")

	path := f.submit(t, "", "lose")
	require.Eventually(t, func() bool { return f.call("POST", "/v1/slots/1/release", "").Code == http.StatusOK }, 10*time.Second, 2*time.Millisecond)
	assert.Equal(t, gantry.StateDone, f.job(t, "GET", path+"?wait=10s").State)
}

func TestPauseAndResume(t *testing.T) {
	f := newFixtureFor(t, config.Config{}, obey).start(t)
	assertProblem(t, f.call("POST", "/v1/lanes/nope/pause", ""), 404, "nope")
	for range 2 {
		assert.Contains(t, f.call("POST", "/v1/lanes/bulk/pause", "").Body.String(), `"lane":"bulk","paused":true`)
	}
	assert.Contains(t, f.call("GET", "/v1/status", "").Body.String(), `"paused":true`)
	assert.Contains(t, f.call("POST", "/v1/lanes/bulk/resume", "").Body.String(), `"paused":false`)
	assert.NotContains(t, f.call("GET", "/v1/status", "").Body.String(), `"paused":true`)
}
