package rocketmqtest

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

// Java returns the command that runs a Java source file with both official
// clients on its class path. It needs a JDK.
func Java(tb testing.TB, file string, arguments ...string) *exec.Cmd {
	tb.Helper()
	script, err := findScript()
	require.NoError(tb, err)
	command := exec.CommandContext(tb.Context(), script, append([]string{"java", file}, arguments...)...) //nolint:gosec // The script is the project's own.
	command.Env = append(command.Environ(), "RMQ_DIR="+tb.TempDir())
	return command
}
