//go:build unix

package main

import (
	"crypto/sha256"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/engine"
)

// ask runs a command against the engine, and requires it to succeed.
func (p *process) ask(arguments ...string) string {
	p.t.Helper()
	ended := invoke("x", append(arguments, "--server", p.url)...)
	require.Equal(p.t, exitSuccess, ended.status, ended.stderr)
	return strings.TrimSpace(ended.stdout)
}

func (p *process) awaitJobs(state gantry.State, count int) []engine.JobStatus {
	p.t.Helper()
	var page engine.JobPage
	require.EventuallyWithT(p.t, func(t *assert.CollectT) {
		page = engine.JobPage{}
		require.NoError(t, json.Unmarshal([]byte(invoke("", "jobs", "--server", p.url, "--json", "--state", string(state)).stdout), &page))
		assert.Len(t, page.Jobs, count)
	}, patience, 5*time.Millisecond)
	return page.Jobs
}

func TestSendWaitsForDelayedJobs(t *testing.T) {
	t.Parallel()
	running := launch(t, t.TempDir(), "--", "tr", "a-z", "A-Z").awaitReadiness(http.StatusOK)
	sent := time.Now()
	assert.Equal(t, ending{stdout: "AB"}, running.send("a\nb\n", "bulk", "--lines", "--delay", "300ms", "--wait"))
	assert.GreaterOrEqual(t, time.Since(sent), 300*time.Millisecond)

	impatient := running.send("a", "bulk", "--delay", "1h", "--wait", "--timeout", "50ms")
	assert.Equal(t, exitFailure, impatient.status)
	assert.Contains(t, impatient.stderr, "gantry show "+running.awaitJobs(gantry.StateDelayed, 1)[0].ID)
	assert.Contains(t, running.send("a", "bulk", "--at", "2100-01-01 10:00").stderr, "set timezone")
}

func TestALargeResultArrivesWhole(t *testing.T) {
	t.Parallel()
	const repeats = 1 << 21
	running := launch(t, t.TempDir(), "--", "sh", "-c", "yes 0123456789 | head -n 2097152").awaitReadiness(http.StatusOK)
	printed := sha256.New()
	require.Equal(t, exitSuccess, execute([]string{"send", "bulk", "--wait", "--server", running.url}, strings.NewReader("x"), printed, io.Discard))
	want := sha256.Sum256([]byte(strings.Repeat("0123456789\n", repeats)))
	assert.Equal(t, want[:], printed.Sum(nil))
}

func TestAWaitOutlivesAKilledEngine(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	first := launch(t, dataDir, "--", "cat").awaitReadiness(http.StatusOK)
	waited := make(chan ending, 1)
	go func() {
		waited <- first.send("kept", "bulk", "--delay", "1h", "--wait", "--timeout", patience.String())
	}()
	delayed := first.awaitJobs(gantry.StateDelayed, 1)[0]
	// A second job's whole round trip gives the first one's sender time to have its answer.
	require.Equal(t, "later", first.send("later", "bulk", "--delay", "300ms", "--wait").stdout)
	first.signal(syscall.SIGKILL)
	first.wait()

	second := launch(t, dataDir, "--listen", strings.TrimPrefix(first.url, "http://"), "--", "cat").awaitReadiness(http.StatusOK)
	assert.WithinDuration(t, delayed.Due, second.awaitJobs(gantry.StateDelayed, 1)[0].Due, time.Millisecond)
	second.ask("retry", delayed.ID)
	ended := <-waited
	assert.Equal(t, exitSuccess, ended.status, ended.stderr)
	assert.Equal(t, "kept", ended.stdout)
}

func TestADeadLetterIsShownAndRetried(t *testing.T) {
	t.Parallel()
	input := filepath.Join(t.TempDir(), "input")
	running := launch(t, t.TempDir(), "--", "sh", "-c", `cat "$1" 2>/dev/null || { printf 'no \033[1mfile' >&2; exit 65; }`, "--", input).
		awaitReadiness(http.StatusOK)
	failed := running.send("x", "bulk", "--wait")
	assert.Equal(t, exitFailure, failed.status)
	id := running.awaitJobs(gantry.StateDead, 1)[0].ID
	for _, text := range []string{failed.stderr, running.ask("jobs"), running.ask("show", id), running.ask("retry", "--error", "file", "--dry-run")} {
		assert.Contains(t, text, id)
		assert.Contains(t, text, `no \x1b[1mfile`)
	}
	assert.Regexp(t, `bulk +0 +0 +0 +0 +0 +0 +1 `, running.ask("status"))
	assert.Empty(t, running.ask("cancel", "--lane", "bulk"), "dead letters are removed only on request")

	require.NoError(t, os.WriteFile(input, []byte("mended"), 0o600))
	running.ask("retry", "--lane", "bulk")
	running.awaitJobs(gantry.StateDone, 1)
	assert.Equal(t, "mended", running.ask("show", id, "--result"))
	assert.Regexp(t, `(?s)TIME +EVENT.*dead.*replayed.*done`, running.ask("show", id))
}

func TestChangingSeveralJobs(t *testing.T) {
	t.Parallel()
	running := launch(t, t.TempDir(), "--", "cat").awaitReadiness(http.StatusOK)
	var ids []string
	for _, key := range []string{"a", "b", "c"} {
		ids = append(ids, running.ask("send", "bulk", "--delay", "1h", "--key", key))
	}
	running.awaitJobs(gantry.StateDelayed, 3)
	assert.Contains(t, invoke("", "promote", "--server", running.url, "--key", "b", "--to", "blk", "--dry-run").stderr, "the lanes are")
	assert.Regexp(t, ids[1]+" +urgent", running.ask("promote", "--key", "b"))

	partly := invoke("", "cancel", "--server", running.url, "nope", ids[0])
	assert.Equal(t, exitFailure, partly.status)
	assert.Contains(t, partly.stderr, "nope")
	assert.Regexp(t, ids[0]+" +bulk +cancelled", partly.stdout)

	running.ask("cancel", "--since", "1h", "--dry-run")
	running.awaitJobs(gantry.StateDelayed, 2)
	running.ask("cancel", "--since", "1h")
	running.awaitJobs(gantry.StateCancelled, 3)
	assert.Equal(t, exitFailure, invoke("", "release", "1", "--server", running.url).status)
}

func TestPublishSendsOnWhenDue(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	relay := launch(t, dataDir, "-c", writeFile(t, "relay.yaml", `{lanes: [{name: staging}], worker: {publish: {topic: "{{ properties.to }}"}}}`)).
		awaitReadiness(http.StatusOK)
	assert.Contains(t, relay.send("x", "staging", "--property", "to=staging", "--wait").stderr, "go round")
	sent := relay.send(`{"to": "orders"}`, "staging", "--property", "to=orders", "--property", "note=a,b=c", "--delay", "100ms", "--tag", "eu", "--wait")
	require.Equal(t, exitSuccess, sent.status, sent.stderr)
	relay.signal(syscall.SIGTERM)
	require.Equal(t, exitSuccess, relay.wait().status)

	consumer := launch(t, dataDir, "-c", writeFile(t, "orders.yaml", `{lanes: [{name: orders, filter: {tag: eu}}], worker: {command: [cat]}}`)).
		awaitReadiness(http.StatusOK)
	arrived := consumer.awaitJobs(gantry.StateDone, 1)[0]
	assert.Equal(t, sent.stdout, arrived.ID+"\n")
	assert.JSONEq(t, `{"to": "orders"}`, consumer.ask("show", arrived.ID, "--result"))
}

func TestADeliveryIsAwaitedAndKept(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	callback := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !up.Load() {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	defer callback.Close()
	running := launch(t, t.TempDir(), "-c", writeFile(t, "a.yaml", `worker: {command: [cat], deliver: {on: [done], url: "`+callback.URL+`"}}`)).
		awaitReadiness(http.StatusOK)
	waited := make(chan ending, 1)
	go func() { waited <- running.send("kept", "bulk", "--wait", "--timeout", patience.String()) }()
	id := running.awaitJobs(gantry.StateDelivering, 1)[0].ID
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.Regexp(t, `(?s)Ending +done.*Delivery error .*502`, invoke("", "show", id, "--server", running.url).stdout)
	}, patience, 5*time.Millisecond)
	assert.Regexp(t, `delivering .*502`, running.ask("jobs"))
	assert.Regexp(t, `bulk +0 +0 +0 +0 +1 `, running.ask("status"))
	assert.Empty(t, running.ask("cancel", "--lane", "bulk"))
	assert.Contains(t, running.ask("cancel", "--state", "delivering", "--dry-run"), id)
	assert.Contains(t, running.ask("retry", "--state", "delivering"), id)
	assert.Empty(t, waited)

	up.Store(true)
	assert.Equal(t, ending{stdout: "kept"}, <-waited)
}
