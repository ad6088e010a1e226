//go:build rocketmq

package ocr_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"
)

// wrapper runs a real tool and notes when, so that order and overlap are seen at
// the worker and not taken from the engine's word.
const wrapper = `#!/bin/sh
here=$(dirname "$0")
echo "begin $GANTRY_JOB_ID" >>"$here/journal"
[ "$GANTRY_LANE" != bulk ] || flock "$here/gate" true
'%s' "$@"
status=$?
echo "end $GANTRY_JOB_ID" >>"$here/journal"
exit $status
`

// watchedTools is a folder of wrappers at the front of PATH.
type watchedTools string

func watchTools(t *testing.T) watchedTools {
	t.Helper()
	_, err := exec.LookPath("flock")
	require.NoError(t, err, "install util-linux")
	folder := t.TempDir()
	for _, name := range []string{"pdfinfo", "pdftoppm", "tesseract"} {
		tool, err := exec.LookPath(name)
		require.NoError(t, err, "install poppler-utils, tesseract-ocr and tesseract-ocr-eng")
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), fmt.Appendf(nil, wrapper, tool), 0o700))
	}
	t.Setenv("PATH", folder+string(os.PathListSeparator)+os.Getenv("PATH"))
	return watchedTools(folder)
}

// holdBulkJobs keeps a bulk job in its first tool until release is called.
func (w watchedTools) holdBulkJobs(t *testing.T) (release func()) {
	t.Helper()
	gate := flock.New(filepath.Join(string(w), "gate"))
	require.NoError(t, gate.Lock())
	release = func() { require.NoError(t, gate.Unlock()) }
	t.Cleanup(release)
	return release
}

// requireOneAtATime requires that no two tools overlapped, and that no job's
// tools ran between another's. It returns the jobs in order.
func (w watchedTools) requireOneAtATime(t *testing.T) (order []string) {
	t.Helper()
	journal, err := os.ReadFile(filepath.Join(string(w), "journal"))
	require.NoError(t, err)
	for run := range slices.Chunk(strings.Fields(string(journal)), 4) {
		id := run[1]
		require.Equal(t, []string{"begin", id, "end", id}, run, "two tools ran at once:\n%s", journal)
		order = append(order, id)
	}
	order = slices.Compact(order)
	for i, id := range order {
		require.NotContains(t, order[:i], id, "a job ran twice, or beside another:\n%s", journal)
	}
	return order
}
