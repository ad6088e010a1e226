//go:build unix

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const patience = 15 * time.Second

// process is a running "gantry run".
type process struct {
	t       *testing.T
	command *exec.Cmd
	log     *bufio.Scanner
	url     string
}

func launch(t *testing.T, dataDir string, arguments ...string) *process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	command := exec.CommandContext(ctx, os.Args[0], append([]string{"run", "--listen", "127.0.0.1:0", "--data-dir", dataDir}, arguments...)...)
	command.Env = append(os.Environ(), asBinary+"=1")
	stderr, err := command.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	t.Cleanup(func() {
		cancel()
		_ = command.Wait()
	})
	p := &process{t: t, command: command, log: bufio.NewScanner(stderr)}
	p.url, _ = p.awaitLog("serving the API")["url"].(string)
	return p
}

func (p *process) awaitLog(text string) map[string]any {
	p.t.Helper()
	for p.log.Scan() {
		var record map[string]any
		require.NoError(p.t, json.Unmarshal(p.log.Bytes(), &record), "not JSON: %s", p.log.Text())
		if strings.Contains(p.log.Text(), text) {
			return record
		}
	}
	require.FailNow(p.t, "the log ended without "+text)
	return nil
}

func (p *process) probe(path string) int {
	request, err := http.NewRequestWithContext(p.t.Context(), http.MethodGet, p.url+path, nil)
	if err != nil {
		return 0
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	_ = response.Body.Close()
	return response.StatusCode
}

func (p *process) awaitReadiness(status int) *process {
	p.t.Helper()
	require.Eventually(p.t, func() bool { return p.probe("/readyz") == status }, patience, 5*time.Millisecond)
	return p
}

func (p *process) send(body string, arguments ...string) ending {
	return invoke(body, append([]string{"send", "--server", p.url}, arguments...)...)
}

func (p *process) signal(signal syscall.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.command.Process.Signal(signal))
}

func (p *process) wait() ending {
	var rest strings.Builder
	for p.log.Scan() {
		rest.WriteString(p.log.Text() + "\n")
	}
	_ = p.command.Wait()
	return ending{status: p.command.ProcessState.ExitCode(), stderr: rest.String()}
}

// gatedCommand notes each job in a file, and runs until the gate's file exists.
type gatedCommand struct{ folder string }

func (c gatedCommand) arguments() []string {
	return []string{"--", "sh", "-c", `cd "$1"; job=$(cat); echo "start $job" >>log; until [ -e gate ]; do sleep 0.01; done; echo "end $job" >>log`, "--", c.folder}
}

func (c gatedCommand) open(t *testing.T) {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(c.folder, "gate"), nil, 0o600))
}

func (c gatedCommand) await(t *testing.T, lines ...string) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		log, _ := os.ReadFile(filepath.Join(c.folder, "log"))
		assert.Equal(t, strings.Join(lines, "\n")+"\n", string(log))
	}, patience, 5*time.Millisecond)
}

func TestASignalDrains(t *testing.T) {
	t.Parallel()
	worker, dataDir := gatedCommand{t.TempDir()}, t.TempDir()
	engine := launch(t, dataDir, worker.arguments()...).awaitReadiness(http.StatusOK)
	require.Equal(t, exitSuccess, engine.send("a\nb\n", "bulk", "--lines").status)
	worker.await(t, "start a")

	engine.signal(syscall.SIGTERM)
	engine.awaitReadiness(http.StatusServiceUnavailable)
	assert.Equal(t, http.StatusOK, engine.probe("/healthz"))
	worker.open(t)
	assert.Equal(t, exitSuccess, engine.wait().status)
	worker.await(t, "start a", "end a")

	launch(t, dataDir, worker.arguments()...)
	worker.await(t, "start a", "end a", "start b", "end b")
}

func TestASecondSignalStopsAtOnce(t *testing.T) {
	t.Parallel()
	worker, dataDir := gatedCommand{t.TempDir()}, t.TempDir()
	engine := launch(t, dataDir, worker.arguments()...).awaitReadiness(http.StatusOK)
	require.Equal(t, exitSuccess, engine.send("a", "bulk").status)
	worker.await(t, "start a")

	engine.signal(syscall.SIGINT)
	engine.awaitLog("a second signal")
	engine.signal(syscall.SIGINT)
	ended := engine.wait()
	assert.Equal(t, exitSuccess, ended.status, ended.stderr)

	worker.open(t)
	launch(t, dataDir, worker.arguments()...)
	worker.await(t, "start a", "start a", "end a")
}

func TestHTTPWorkerBehindAToken(t *testing.T) {
	t.Parallel()
	calls := make(chan string, 1)
	worker := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		calls <- r.Header.Get("Gantry-Job-Id") + "\n" + r.URL.RawQuery + " " + string(body)
	}))
	defer worker.Close()
	engine := launch(t, t.TempDir(), "--token", "hunter2", "--url", worker.URL+"?key=hunter2&tag={{ tag }}").awaitReadiness(http.StatusOK)

	assert.Contains(t, engine.send("a", "urgent").stderr, "give it with --token")
	assert.Contains(t, engine.send("a", "blk", "--token", "hunter2").stderr, "the lanes are urgent, bulk")
	sent := engine.send("hunter2", "urgent", "--token", "hunter2", "--tag", "pdf")
	require.Equal(t, exitSuccess, sent.status, sent.stderr)
	assert.Equal(t, sent.stdout+"key=hunter2&tag=pdf hunter2", <-calls)

	engine.signal(syscall.SIGTERM)
	ended := engine.wait()
	assert.Equal(t, exitSuccess, ended.status)
	assert.NotContains(t, ended.stderr, "hunter2")
}

func TestASecondCopyTouchesNothing(t *testing.T) {
	t.Parallel()
	dataDir, unused := t.TempDir(), filepath.Join(t.TempDir(), "unused")
	first := launch(t, dataDir, "--", "cat").awaitReadiness(http.StatusOK)

	samePort := invoke("", "run", "--listen", strings.TrimPrefix(first.url, "http://"), "--data-dir", unused, "--", "cat")
	assert.Equal(t, exitFailure, samePort.status)
	assert.Contains(t, samePort.stderr, "set listen to another")
	assert.NoDirExists(t, unused)

	sameFolder := launch(t, dataDir, "--", "cat").wait()
	assert.NotEqual(t, exitSuccess, sameFolder.status)
	assert.Contains(t, sameFolder.stderr, dataDir)
}

func TestABrokerThatIsDownIsWaitedFor(t *testing.T) {
	t.Parallel()
	down, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, down.Close())
	settings := writeFile(t, "gantry.yaml", "broker: {endpoints: ['"+down.Addr().String()+"']}\nworker: {command: [cat]}")

	engine := launch(t, t.TempDir(), "-c", settings).awaitReadiness(http.StatusServiceUnavailable)
	assert.Equal(t, http.StatusOK, engine.probe("/healthz"))
	engine.signal(syscall.SIGTERM)
	assert.Equal(t, exitSuccess, engine.wait().status)
}

func TestARefusalByTheBrokerIsAFaultOfTheSettings(t *testing.T) {
	t.Parallel()
	settings := writeFile(t, "gantry.yaml", "lanes: [{name: a, filter: {sql: 'size <'}}]\nworker: {command: [cat]}")
	ended := launch(t, t.TempDir(), "-c", settings).wait()
	assert.Equal(t, exitUsage, ended.status, ended.stderr)
}
