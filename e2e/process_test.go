//go:build rocketmq

package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var buildBinary = sync.OnceValues(func() (string, error) {
	path := filepath.Join(buildDir, "gantry")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", path, "../cmd/gantry").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the binary: %w\n%s", err, output)
	}
	return path, nil
})

// binaryPath builds the gantry binary, once for all tests.
func binaryPath(t *testing.T) string {
	t.Helper()
	path, err := buildBinary()
	require.NoError(t, err)
	return path
}

// settingsFile writes the scene's broker and lanes, a data folder and a free
// port to a file, followed by more YAML.
func (s *scene) settingsFile(more string) string {
	s.t.Helper()
	text := fmt.Sprintf(`broker: {endpoints: [%q]}
data_dir: %q
listen: 127.0.0.1:0
lanes:
  - {name: urgent, topic: %q, group: %q}
  - {name: bulk, topic: %q, group: %q, %s}
%s
`, s.server.Endpoint(), s.dataDir, s.urgent.Topic, s.urgent.Group, s.bulk.Topic, s.bulk.Group, s.bulkKeys, more)
	path := filepath.Join(s.t.TempDir(), "gantry.yaml")
	require.NoError(s.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// process is a running gantry binary.
type process struct {
	t       *testing.T
	command *exec.Cmd
	log     journal[string]
	exited  chan struct{}
}

// launch starts the binary. It is killed when the test ends.
func launch(t *testing.T, arguments ...string) *process {
	t.Helper()
	return launchCommand(t, exec.CommandContext(t.Context(), binaryPath(t), arguments...))
}

// launchReady runs the binary with a settings file, and returns once it works.
func launchReady(t *testing.T, file string) *process {
	t.Helper()
	p := launch(t, "run", "-c", file)
	p.awaitReadiness(http.StatusOK)
	return p
}

func launchCommand(t *testing.T, command *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, command: command, exited: make(chan struct{})}
	stderr, err := p.command.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, p.command.Start())
	go func() {
		defer close(p.exited)
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			p.log.add(lines.Text())
		}
		_ = p.command.Wait() // wait reports the status
	}()
	t.Cleanup(func() {
		<-p.exited
		if t.Failed() {
			t.Logf("the log of %s:\n%s", command, p.stderr())
		}
	})
	return p
}

func (p *process) stderr() string { return strings.Join(p.log.all(), "\n") }

// awaitLog returns the first line that holds the text.
func (p *process) awaitLog(text string) string {
	p.t.Helper()
	return p.log.await(p.t, "the log line "+text, 1, func(line string) bool { return strings.Contains(line, text) })[0]
}

func (p *process) signal(signal syscall.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.command.Process.Signal(signal))
}

// kill ends the process as a crash would.
func (p *process) kill() {
	p.t.Helper()
	p.signal(syscall.SIGKILL)
	p.wait()
}

// stop ends the process in good order.
func (p *process) stop() {
	p.t.Helper()
	p.signal(syscall.SIGTERM)
	require.Equal(p.t, 0, p.wait())
}

// wait returns the exit status.
func (p *process) wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		require.FailNow(p.t, "gantry did not exit")
	}
	return p.command.ProcessState.ExitCode()
}
