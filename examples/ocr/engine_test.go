//go:build rocketmq

package ocr_test

import (
	"bufio"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// patience bounds a wait for one log line, with room for a busy machine.
const patience = 2 * time.Minute

// logLine is a line of the binary's JSON log.
type logLine struct {
	Message string `json:"msg"`
	Job     string `json:"job"`
	Attempt int    `json:"attempt"`
	Error   string `json:"error"`
}

// runningEngine is the binary, running the example's settings.
type runningEngine struct {
	process *exec.Cmd
	lines   chan logLine
	seen    []logLine
}

func buildBinary(t *testing.T) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "gantry")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "../../cmd/gantry").CombinedOutput()
	require.NoError(t, err, "%s", output)
	return binary
}

func startEngine(t *testing.T, binary string) *runningEngine {
	t.Helper()
	process := exec.CommandContext(t.Context(), binary, "run", "-c", "gantry.yaml",
		"--listen", "127.0.0.1:0", "--data-dir", t.TempDir(), "--log-level", "debug", "--log-format", "json")
	log, err := process.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, process.Start())

	e := &runningEngine{process: process, lines: make(chan logLine, 1024)}
	go func() {
		defer close(e.lines)
		for scanner := bufio.NewScanner(log); scanner.Scan(); {
			t.Log(scanner.Text())
			var line logLine
			if json.Unmarshal(scanner.Bytes(), &line) == nil {
				e.lines <- line
			}
		}
	}()
	t.Cleanup(func() { _ = e.wait() }) // by now the test's context has killed it
	return e
}

// await returns the first line with this message about any of the jobs.
func (e *runningEngine) await(t *testing.T, message string, jobs ...string) logLine {
	t.Helper()
	matches := func(line logLine) bool { return line.Message == message && slices.Contains(jobs, line.Job) }
	for timeout := time.After(patience); ; {
		if i := slices.IndexFunc(e.seen, matches); i >= 0 {
			return e.seen[i]
		}
		select {
		case line, running := <-e.lines:
			require.True(t, running, "the engine ended before %q for %v", message, jobs)
			e.seen = append(e.seen, line)
		case <-timeout:
			require.FailNow(t, "timed out", "no %q for %v", message, jobs)
		}
	}
}

func (e *runningEngine) stop(t *testing.T) {
	t.Helper()
	require.NoError(t, e.process.Process.Signal(syscall.SIGTERM))
	require.NoError(t, e.wait())
}

func (e *runningEngine) wait() error {
	for line := range e.lines {
		e.seen = append(e.seen, line)
	}
	return e.process.Wait()
}
