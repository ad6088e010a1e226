package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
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
	snapshot := engine.Snapshot{Name: "parser", Reason: "the disk is full"}
	snapshot.BreakerOpen = true
	snapshot.Lanes = []engine.LaneStatus{{Name: "bulk", OnlyCopy: 2, Rescuing: true}}
	snapshot.Slots = []engine.SlotStatus{{Slot: 1, State: "unknown", ClosedUntil: time.Now()}}
	snapshot.Orphans = []engine.Orphan{{Name: "old", Jobs: 1}}
	var printed strings.Builder
	require.NoError(t, printStatus(&printed, snapshot))
	for _, want := range []string{"not ready: the disk is full", "unwell", "2 jobs near or past", "being copied", "Lane old has", "gantry release 1"} {
		assert.Contains(t, printed.String(), want)
	}
}

func TestStatusShowsTargets(t *testing.T) {
	var snapshot engine.Snapshot
	snapshot.BreakerOpen = true
	snapshot.Slots = []engine.SlotStatus{{Slot: 1, State: "running", Target: "http://a"}, {Slot: 2, State: "unknown", Target: "http://me:pw@b", Unwell: true}}
	snapshot.Frozen = []engine.SlotStatus{{Slot: 1, State: "frozen", Lane: "bulk", JobID: "J", Target: "http://a"}}
	var printed strings.Builder
	require.NoError(t, printStatus(&printed, snapshot))
	assert.Regexp(t, `(?s)target http://me:\[hidden]@b is unwell.*manual.*gantry release 2.*TARGET.*\n1 +frozen +bulk +J .*http://a`, printed.String())
	assert.NotContains(t, printed.String(), "pw")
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
		pages := map[string]string{"": `{"jobs": [{"id": "B"}], "next": "more"}`, "more": `{"jobs": [{"id": "A"}]}`}
		answering(http.StatusOK, pages[r.URL.Query().Get("cursor")])(w, r)
	})
	assert.Regexp(t, `\nB .*\nA `, invoke("", "jobs", "--all", "--server", url).stdout)
	assert.Contains(t, invoke("", "jobs", "--limit", "1", "--server", url).stderr, "There are more")
}
