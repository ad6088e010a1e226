package worker_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
)

// held is a command that reports its own id and a child's in another process
// group, in a file named as its input, and ends when a pipe of that name gets a line.
const held = `cd "$1"; name=$(cat)
timeout 600 sh -c 'echo $PPID $$ $1 >"$0.new"; mv "$0.new" "$0.ids"; read -r _ <"$0"' "$name" $$
echo "$name done"`

type holder struct {
	*rig
	dir string
}

func newHolder(t *testing.T, settings string) holder {
	dir := t.TempDir()
	return holder{newRig(t, fmt.Sprintf("%s\n  command: [sh, -c, %q, --, %q]", settings, held, dir)), dir}
}

func (h holder) submit(lane, name string) string {
	require.NoError(h.t, syscall.Mkfifo(filepath.Join(h.dir, name), 0o600))
	return h.rig.submit(lane, name)
}

// awaitProcesses waits until all of a job's processes are in one of the states
// that ps shows, where a space means gone.
func (h holder) awaitProcesses(name, states string) {
	h.t.Helper()
	require.Eventually(h.t, func() bool {
		ids, err := os.ReadFile(filepath.Join(h.dir, name+".ids"))
		for id := range strings.FieldsSeq(string(ids)) {
			stat, _ := os.ReadFile("/proc/" + id + "/stat")
			if _, state, _ := strings.Cut(string(stat), ") "); !strings.Contains(states, (state + " ")[:1]) {
				return false
			}
		}
		return err == nil
	}, time.Minute, time.Millisecond, "%s is not %q", name, states)
}

func (h holder) finish(name string) {
	require.NoError(h.t, os.WriteFile(filepath.Join(h.dir, name), []byte("\n"), 0o600))
}

const sleeping, stopped, gone = "S", "T", "Z "

func TestFreezing(t *testing.T) {
	h := newHolder(t, "preempt: freeze\nlanes: [{name: urgent}, {name: normal}, {name: bulk}]\nworker:")
	bulk := h.submit("bulk", "bulk")
	h.awaitProcesses("bulk", sleeping)
	normal := h.submit("normal", "normal")
	h.awaitProcesses("normal", sleeping)
	h.awaitProcesses("bulk", stopped)
	urgent := h.submit("urgent", "urgent")
	h.awaitProcesses("urgent", sleeping)
	h.awaitProcesses("normal", stopped)
	assert.Len(t, h.Snapshot().Frozen, 2)

	_, err := h.Cancel(t.Context(), normal)
	require.NoError(t, err)
	h.await(normal, gantry.StateCancelled)
	h.awaitProcesses("normal", gone)
	h.awaitProcesses("bulk", stopped)

	h.finish("urgent")
	h.await(urgent, gantry.StateDone)
	h.awaitProcesses("bulk", sleeping)
	h.finish("bulk")
	assert.Equal(t, "bulk done\n", h.result(bulk))
	assert.Len(t, h.job(bulk).History, 3, "received, started once, done")
}

func TestCancellingForAnUrgentJob(t *testing.T) {
	h := newHolder(t, "preempt: cancel\nworker:")
	bulk := h.submit("bulk", "bulk")
	h.awaitProcesses("bulk", sleeping)
	h.submit("urgent", "urgent")
	h.awaitProcesses("urgent", sleeping)
	h.awaitProcesses("bulk", gone)
	h.finish("urgent")
	h.finish("bulk")
	assert.Equal(t, "bulk done\n", h.result(bulk))
	assert.Equal(t, 1, h.job(bulk).Attempt)
}

func TestACommandGetsItsSliceItsInputAndItsRules(t *testing.T) {
	r := newRig(t, `
worker:
  targets: [gpu0]
  slices: {size: 5}
  command: [sh, -c, '[ "$1" != 11-15 ] || { echo torn page >&2; exit 8; }; echo "$1 $2 $(basename "$3") $(wc -c <"$3")"', --, "{{ slice.range }}", "{{ target }}", "{{ input.path }}"]
  rules: [{when: "status == 8", then: fail}]`)
	assert.Equal(t, "1-5 gpu0 input.pdf 8\n6-8 gpu0 input.pdf 8\n", r.result(r.submit("bulk", "%PDF-1.7")))
	status := r.await(r.submit("bulk", "%PDF-1.7 1234567"), gantry.StateDead)
	assert.Contains(t, status.Error, "pages 11-15: sh ended with exit status 8: torn page")
	assert.Equal(t, 1, status.Attempt)
}
