//go:build rocketmq

package rocketmqtest_test

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/internal/rocketmqtest"
)

func TestServerEndsWithAKilledTest(t *testing.T) {
	const childMark = "ROCKETMQTEST_CHILD"
	if os.Getenv(childMark) != "" {
		server := rocketmqtest.New(t, rocketmqtest.Options{})
		server.NewTopic(t)
		server.NewGroup(t)
		fmt.Println(server.Endpoint(), server.NameServer())
		_, _ = os.Stdin.Read(make([]byte, 1))
		return
	}

	temp := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), childMark+"=1", "TMPDIR="+temp)
	_, err := child.StdinPipe()
	require.NoError(t, err)
	output, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	require.Regexp(t, `^127\.0\.0\.1:\d+ 127\.0\.0\.1:\d+\n$`, line)

	require.NoError(t, child.Process.Kill())
	require.Error(t, child.Wait())

	require.Eventually(t, func() bool {
		left, err := os.ReadDir(temp)
		return err == nil && len(left) == 0
	}, 30*time.Second, 50*time.Millisecond, "the data is still there")
	for _, address := range strings.Fields(line) {
		_, err := net.Dial("tcp", address)
		require.Error(t, err, "%s still listens", address)
	}
}
