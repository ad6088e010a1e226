//go:build unix

package main

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const terminalColumns = 72

// onTerminal returns all that a command wrote to a real terminal. A nil stdout is that terminal too.
func onTerminal(t *testing.T, stdout io.Writer, arguments ...string) string {
	t.Helper()
	outside, inside, err := pty.Open()
	require.NoError(t, err)
	defer func() { _ = outside.Close() }()
	require.NoError(t, pty.Setsize(outside, &pty.Winsize{Rows: 24, Cols: terminalColumns}))
	written := make(chan []byte)
	go func() {
		all, _ := io.ReadAll(outside) // Linux ends it with an error.
		written <- all
	}()
	if stdout == nil {
		stdout = inside
	}
	assert.Equal(t, exitSuccess, execute(arguments, strings.NewReader("x"), stdout, inside))
	require.NoError(t, inside.Close())
	return string(<-written)
}

// screen returns what stays to be seen once carriage returns have had their effect.
func screen(t *testing.T, written string) string {
	t.Helper()
	lines := strings.Split(written, "\n")
	for i, line := range lines {
		var seen string
		for part := range strings.SplitSeq(line, "\r") {
			assert.Less(t, len(part), terminalColumns, "a line that wraps cannot be redrawn")
			seen = part + seen[min(len(part), len(seen)):]
		}
		lines[i] = strings.TrimRight(seen, " ")
	}
	return strings.Join(lines, "\n")
}

func TestSendingDrawsABarOnlyOnATerminal(t *testing.T) {
	t.Setenv("TERM", "xterm")
	fakeEngine(t)
	file := writeFile(t, "lines", "a\n\nb\nc\n")
	written := onTerminal(t, nil, "send", "bulk", "--lines", file)
	assert.Regexp(t, `Sending 2/3 \[=+> +]`, written)
	assert.Equal(t, "1\n2\n3\n", screen(t, written))

	var piped strings.Builder
	assert.Contains(t, onTerminal(t, &piped, "send", "bulk", "--json", file, file), "Sending 1/2")
	assert.Equal(t, "{\"id\":\"4\"}\n{\"id\":\"5\"}\n", piped.String()) //nolint:testifylint // These are two values.
	assert.Contains(t, onTerminal(t, io.Discard, "send", "bulk", "--lines"), "Sent 1 job")
	assert.Empty(t, onTerminal(t, io.Discard, "send", "bulk", file))
	assert.Empty(t, onTerminal(t, io.Discard, "send", "bulk", "--no-progress", file, file))
}

func TestWaitingShowsThePlaceAndThenTheProgress(t *testing.T) {
	t.Setenv("TERM", "xterm")
	routes, url := scriptedEngine(t)
	answers := []string{
		`{"id": "1", "state": "queued", "position": 3, "eta_seconds": 90, "eta_is_lower_bound": true, "waits_for": "order"}`,
		`{"id": "1", "state": "running", "eta_seconds": 0, "finish_seconds": 5, "progress": {"done": 4, "total": 20}}`,
		`{"id": "1", "state": "done", "result_size": 5}`,
	}
	var calls atomic.Int32
	routes.HandleFunc("GET /v1/jobs/1@bulk", func(w http.ResponseWriter, r *http.Request) {
		step := int(calls.Add(1)-1) % len(answers)
		if step == 1 {
			time.Sleep(redrawInterval) // An engine holds a poll for longer.
		}
		answering(http.StatusOK, answers[step])(w, r)
	})
	routes.HandleFunc("GET /v1/jobs/1@bulk/result", answering(http.StatusOK, "a\x1b[2J"))
	file := writeFile(t, "body", "x")
	written := onTerminal(t, nil, "send", "bulk", "--wait", "--server", url, file, file)
	assert.Regexp(t, `Job 1 of 2: number 3 in line, starts in at least 1m30s, waits for an.*Job 1 of 2: running, about 5s left 4/20 \[=+> +]`, written)
	assert.Equal(t, `a\x1b[2J`+"\n"+`a\x1b[2J`, screen(t, written), "a result without a line ending is not drawn over")

	saved, err := os.Create(file)
	require.NoError(t, err)
	assert.Empty(t, screen(t, onTerminal(t, saved, "send", "bulk", "--wait", "--server", url)))
	require.NoError(t, saved.Close())
	result, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, "a\x1b[2J", string(result))
}

func TestWaitingInJSON(t *testing.T) {
	t.Parallel()
	running := launch(t, t.TempDir(), "--", "sh", "-c", `read -r word; case $word in text) echo é;; bytes) printf '\377';; *) exit 65;; esac`).
		awaitReadiness(http.StatusOK)
	ended := running.send("text\nother\nbytes\n", "bulk", "--lines", "--wait", "--json")
	assert.Equal(t, exitFailure, ended.status)
	var results []resultJSON
	for line := range strings.Lines(ended.stdout) {
		var job endedJob
		require.NoError(t, json.Unmarshal([]byte(line), &job))
		results = append(results, job.resultJSON)
	}
	assert.Equal(t, []resultJSON{{Result: "é\n"}, {}, {ResultBase64: []byte{0xff}}}, results)
	assert.Contains(t, ended.stdout, `"state":"dead"`)
}
