//go:build unix

package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTryRunsACommandOnlyOnRequest(t *testing.T) {
	t.Chdir(t.TempDir())
	require.Equal(t, exitSuccess, invoke("", "init").status)
	assert.Equal(t, exitSuccess, invoke("", "check").status)
	assert.Equal(t, "a\x1b\xff", invoke("a\x1b\xff", "try", "--call", "-").stdout)

	touch := writeFile(t, "a.yaml", `worker: {command: [touch, --, "{{ body }}", --token, abc]}`)
	assert.Contains(t, invoke("it's", "try", "-c", touch, "-").stdout, `touch -- 'it'\''s' --token '[hidden]'`)
	assert.NoFileExists(t, "it's")

	slow := invoke("a", "try", "--call", "-", "-c", writeFile(t, "a.yaml", `worker: {timeout: 20ms, command: [sleep, "600"]}`))
	assert.Equal(t, exitFailure, slow.status)
	assert.Contains(t, slow.stderr, "longer than worker.timeout")
}

func TestAnInterruptedTryCleansUp(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	scratch := t.TempDir()
	try := exec.CommandContext(ctx, os.Args[0], "try", "--call", "-", "-c", writeFile(t, "a.yaml", `worker: {command: [sleep, "600"]}`))
	try.Env, try.Stdin, try.WaitDelay = append(os.Environ(), asBinary+"=1", "TMPDIR="+scratch), strings.NewReader("a"), time.Second
	steps, err := try.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, try.Start())
	lines := bufio.NewReader(steps)
	_, err = lines.ReadString('\n')
	require.NoError(t, err)

	require.NoError(t, try.Process.Signal(os.Interrupt))
	rest, _ := io.ReadAll(lines)
	assert.Error(t, try.Wait())
	assert.Contains(t, string(rest), "interrupted")
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	assert.Empty(t, left)
}
