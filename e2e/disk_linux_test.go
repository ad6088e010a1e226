//go:build rocketmq

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/lease"
)

// disk runs the binary so that its writes can be made to fail. fill does that,
// and returns the cure.
type disk struct {
	launch func(s *scene, file string) *process
	fill   func(s *scene, binary *process) (free func())
}

// limitedDisk lets no file be written, which any Linux can do.
var limitedDisk = disk{
	launch: func(s *scene, file string) *process { return launch(s.t, "run", "-c", file) },
	fill: func(s *scene, binary *process) func() {
		pid := binary.command.Process.Pid
		var usual unix.Rlimit
		require.NoError(s.t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &usual))
		require.NoError(s.t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Max: usual.Max}, nil))
		return func() { require.NoError(s.t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &usual, nil)) }
	},
}

const smallDiskSize = 8 << 20

// smallDisk is a file system that really fills up, and that only the binary has.
var smallDisk = disk{
	launch: func(s *scene, file string) *process {
		return launchCommand(s.t, onSmallDisk(s.t, s.dataDir, binaryPath(s.t), "run", "-c", file))
	},
	fill: func(s *scene, binary *process) func() {
		ballast := filepath.Join(fmt.Sprintf("/proc/%d/root", binary.command.Process.Pid), s.dataDir, "ballast")
		require.ErrorIs(s.t, os.WriteFile(ballast, make([]byte, smallDiskSize), 0o600), syscall.ENOSPC)
		return func() { require.NoError(s.t, os.Remove(ballast)) }
	},
}

func onSmallDisk(t *testing.T, dir string, command ...string) *exec.Cmd {
	t.Helper()
	script := fmt.Sprintf(`mount -t tmpfs -o size=%d tmpfs "$0" && exec "$@"`, smallDiskSize)
	arguments := append([]string{"--mount", "sh", "-c", script, dir}, command...)
	if os.Getuid() != 0 {
		arguments = append([]string{"--map-root-user"}, arguments...)
	}
	return exec.CommandContext(t.Context(), "unshare", arguments...)
}

func TestAFullDiskStopsNewWorkLosesNothingAndHeals(t *testing.T) {
	t.Parallel()
	t.Run("a limit on file size", limitedDisk.fillsAndHeals)
	if output, err := onSmallDisk(t, t.TempDir(), "true").CombinedOutput(); err != nil {
		t.Logf("the limit must do, as this system grants no mount namespace: %v: %s", err, output)
	} else {
		t.Run("a small file system", smallDisk.fillsAndHeals)
	}
}

func (d disk) fillsAndHeals(t *testing.T) {
	t.Parallel()
	s, finish := newStrictScene(t), make(gate)
	worker, deadLetters := newRecorder(t, finish.hold), s.deadLetters(s.bulk)
	binary := d.launch(s, s.settingsFile(httpWorker(worker)))
	binary.awaitReadiness(http.StatusOK)
	long := s.send(s.bulk, "long")
	worker.awaitStart(long)
	delayed := s.sendWith(s.bulk, "delayed", gantry.PropertyDelay, longWait.String())
	binary.awaitState(gantry.StateDelayed, delayed)

	free := d.fill(s, binary)
	ids := []string{long, delayed}
	for range 6 {
		ids = append(ids, s.send(s.bulk, strings.Repeat("x", 256<<10)))
	}
	assert.Contains(t, binary.awaitLog("until the ledger works again"), "free space on its disk")
	status, reason := binary.get("/readyz")
	assert.Equal(t, http.StatusServiceUnavailable, status)
	assert.Contains(t, string(reason), "free space on its disk")
	assert.Equal(t, http.StatusOK, binary.probe("/healthz"))

	// The slot is free from here on, and by the due time a lease that was not renewed has lapsed.
	finish.open()
	worker.awaitEnd(long)
	due := binary.job(delayed).Due
	eventually(t, "the delayed job's time", func() bool { return time.Now().After(due) })
	require.Len(t, worker.starts.all(), 1, "nothing may start")
	require.Equal(t, http.StatusServiceUnavailable, binary.probe("/readyz"))

	free()
	binary.awaitReadiness(http.StatusOK)
	binary.awaitDone(ids...)
	leaseEnd := time.Now().Add(lease.Term)
	binary.stop()
	assert.Contains(t, binary.stderr(), `"the ledger works again"`)
	assert.NotContains(t, binary.stderr(), "second delivery")
	s.assertNothingComesBack(s.bulk, leaseEnd)
	worker.assertNothingRanTwice()
	assert.Empty(t, deadLetters.matching(sightingOf(ids...)))
}
