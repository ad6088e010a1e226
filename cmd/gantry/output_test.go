package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/transform"

	"github.com/gantry/gantry/engine"
)

func TestTextStaysText(t *testing.T) {
	const awkward = "文件 \"a\"\x1b[2J\r\n\t\u009b\u202e\x7f"
	assert.Equal(t, `文件 "a"\x1b[2J\r\n\t\u009b\u202e\x7f\xff`, printable(awkward+"\xff"))

	streamed, err := io.ReadAll(transform.NewReader(iotest.OneByteReader(strings.NewReader(awkward)), escaper{kept: "\n\t"}))
	require.NoError(t, err)
	assert.Equal(t, printableLines(awkward), string(streamed))

	var printed strings.Builder
	require.NoError(t, printJSON(&printed, awkward))
	assert.Equal(t, printableLines(printed.String()), printed.String())
	var decoded string
	require.NoError(t, json.Unmarshal([]byte(printed.String()), &decoded))
	assert.Equal(t, awkward, decoded)
}

func TestStatusSaysWhatNeedsAttention(t *testing.T) {
	const id = "01019435A1B2C3D4E5F60718293A4B5C6D"
	snapshot := engine.Snapshot{Name: "parser", Time: time.Now(), Reason: "the disk is full", Alarms: []engine.Alarm{
		{Text: "The ledger cannot be used.", Detail: "disk is full", Fix: "Free space."},
		{Text: "The target http://me:pw@b is unwell.", Detail: "GET /?read_token=pw: 503", Fix: "Mend it."},
	}}
	snapshot.Lanes = []engine.LaneStatus{
		{Name: "chat", Topic: "doc-chat"},
		{Name: "bulk", Topic: "doc-bulk", Queued: 1e6, Done: 25e6, Backlog: true, JobSeconds: 0.25, OldestWaitSeconds: 7260, DrainSeconds: 25e4, DrainIsLowerBound: true},
	}
	snapshot.Slots = []engine.SlotStatus{{Slot: 1, State: "unknown", Target: "http://me:pw@b"}}
	snapshot.Frozen = []engine.SlotStatus{{Slot: 1, State: "frozen", Lane: "bulk", JobID: id, Since: snapshot.Time.Add(-90 * time.Second), Target: "http://a"}}
	var printed strings.Builder
	require.NoError(t, printStatus(&printed, snapshot))
	assert.Equal(t, `parser is not ready: the disk is full
! The ledger cannot be used.
  Free space.
! The target http://me:[hidden]@b is unwell.
  GET /?read_token=[hidden] 503
  Mend it.
! Lane bulk may have more messages at the broker, which are not counted here.

LANE  DELAYED  QUEUED   RUNNING  RETRYING  DELIVERING  DONE      DEAD  CANCELLED  EXPIRED
chat  0        0        0        0         0           0         0     0          0
bulk  0        1000000  0        0         0           25000000  0     0          0

LANE  TOPIC     JOB-TIME  DRAINS-IN  BACKLOG  OLDEST
chat  doc-chat  -         -          -        -
bulk  doc-bulk  250ms     >=2d21h    -        2h1m

SLOT  STATE    LANE  JOB                                 FOR    PROGRESS  TARGET
1     unknown  -     -                                   -      -         http://me:[hidden]@b
1     frozen   bulk  01019435A1B2C3D4E5F60718293A4B5C6D  1m30s  -         http://a
`, printed.String())
}

// scriptedEngine takes a job with the id 1, and leaves the other routes to the test.
func scriptedEngine(t *testing.T) (routes *http.ServeMux, url string) {
	t.Helper()
	routes = http.NewServeMux()
	routes.HandleFunc("POST /v1/lanes/bulk/jobs", answering(http.StatusAccepted, `{"id": "1"}`))
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	return routes, server.URL
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestABrokenDownloadIsTakenUp(t *testing.T) {
	routes, url := scriptedEngine(t)
	done, err := json.Marshal(engine.JobStatus{ID: "1", State: "done", ResultSize: 6})
	require.NoError(t, err)
	routes.HandleFunc("GET /v1/jobs/1@bulk", answering(http.StatusOK, string(done)))
	var calls atomic.Int32
	routes.HandleFunc("GET /v1/jobs/1@bulk/result", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "6")
		_, _ = io.WriteString(w, "result"[:min(6, 3*calls.Add(1))])
	})
	ended := invoke("x", "send", "bulk", "--wait", "--server", url)
	assert.Equal(t, exitSuccess, ended.status, ended.stderr)
	assert.Equal(t, "result", ended.stdout)
}

func TestAForgottenJobIsGivenUp(t *testing.T) {
	routes, url := scriptedEngine(t)
	routes.HandleFunc("GET /v1/jobs/1@bulk", answering(http.StatusNotFound, `{"status": 404}`))
	routes.HandleFunc("GET /v1/status", answering(http.StatusOK, `{"name": "gantry", "ready": true, "lanes": [{"name": "bulk"}]}`))
	ended := invoke("x", "send", "bulk", "--wait", "--server", url)
	assert.Equal(t, exitFailure, ended.status)
	assert.Contains(t, ended.stderr, "does not know the job")
}

func TestListingFollowsPages(t *testing.T) {
	routes, url := scriptedEngine(t)
	routes.HandleFunc("GET /v1/jobs", func(w http.ResponseWriter, r *http.Request) {
		pages := map[string]string{
			"": `{"jobs": [], "next": "3"}`, "3": `{"jobs": [{"id": "B"}], "next": "2"}`, "2": `{"jobs": [], "next": "1"}`, "1": `{"jobs": [{"id": "A"}]}`,
		}
		answering(http.StatusOK, pages[r.URL.Query().Get("cursor")])(w, r)
	})
	assert.Regexp(t, `\nB .*\nA `, invoke("", "jobs", "--server", url).stdout)
	assert.Regexp(t, `\nA .*\nB `, invoke("", "retry", "--error", "rare", "--dry-run", "--server", url).stdout)
	first := invoke("", "jobs", "--limit", "1", "--server", url)
	assert.Regexp(t, `\nB .*\n$`, first.stdout)
	assert.Contains(t, first.stderr, "There may be more")
}

func TestWaitingJobsSayWhyAndHowLong(t *testing.T) {
	const waiting = `{"id": "B", "lane": "bulk", "state": "queued", "waits_for": "urgent_jobs", "position": 7, "eta_seconds": 200, "finish_seconds": 230, "eta_is_lower_bound": true}`
	routes, url := scriptedEngine(t)
	routes.HandleFunc("GET /v1/jobs/B", answering(http.StatusOK, waiting))
	routes.HandleFunc("GET /v1/jobs", answering(http.StatusOK, `{"jobs": [`+waiting+`, {"id": "A", "lane": "bulk", "state": "dead", "attempt": 1, "error": "torn"}]}`))
	assert.Equal(t, `ID  LANE  STATE   TRY  AGE  PLACE  WAIT     WHY
B   bulk  queued  0    -    7      >=3m20s  more urgent jobs
A   bulk  dead    1    -    -      -        torn
`, invoke("", "jobs", "--server", url).stdout)
	assert.Regexp(t, `Waits for +more urgent jobs\nPlace in line +7\nStarts in +at least 3m20s\nEnds in +at least 3m50s\n`, invoke("", "show", "B", "--server", url).stdout)
}

func TestJSONOfCommandsWithoutAnEngine(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a.yaml")
	for _, c := range [][]string{
		{`"go": "go1`, "version"},
		{`"properties"`, "schema"},
		{`gantry.schema.json"`, "init", "-o", file},
		{`"steps": []`, "setup", "-c", file},
		{`"POST http://parser"`, "try", "-c", writeFile(t, "b.yaml", `worker: {http: {url: "http://parser"}}`), "-"},
	} {
		ended := invoke("x", append(c[1:], "--json")...)
		assert.Equal(t, exitSuccess, ended.status, ended.stderr)
		assert.True(t, json.Valid([]byte(ended.stdout)), ended.stdout)
		assert.Contains(t, ended.stdout, c[0])
	}
}
