//go:build rocketmq

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPeekAndSeek(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	worker := newRecorder(t, func(_ context.Context, call run) error {
		if call.body == "poison" {
			return errors.New("cannot parse")
		}
		return nil
	})
	// A key has the ledger record even a quick job.
	file := filepath.Join(t.TempDir(), "gantry.yaml")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, `broker: {endpoints: [%q], nameservers: [%q]}
data_dir: %q
listen: 127.0.0.1:0
retry: {attempts: 1}
lanes: [{name: bulk, topic: %s, group: %s, unique_by: "{{ id }}"}]
%s
`, s.server.Endpoint(), s.server.NameServer(), s.dataDir, s.bulk.Topic, s.bulk.Group, httpWorker(worker)), 0o600))
	gantry := func(arguments ...string) (string, error) {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		output, err := exec.CommandContext(ctx, binaryPath(t), append(arguments, "-c", file)...).CombinedOutput()
		return string(output), err
	}
	succeed := func(arguments ...string) string {
		output, err := gantry(arguments...)
		require.NoError(t, err, output)
		return output
	}
	peek := func(count int, arguments ...string) map[string]string {
		bodies := map[string]string{}
		for line := range strings.Lines(succeed(append([]string{"peek", "bulk", "--json", "--follow", fmt.Sprint("--limit=", count)}, arguments...)...)) {
			var entry struct{ ID, Body string }
			require.NoError(t, json.Unmarshal([]byte(line), &entry), line)
			bodies[entry.ID] = entry.Body
		}
		return bodies
	}

	old, poison := s.send(s.bulk, "old"), s.send(s.bulk, "poison")
	time.Sleep(2 * time.Millisecond) // The broker stamps messages in whole milliseconds.
	middle := time.Now().Format(time.RFC3339Nano)
	recent := s.send(s.bulk, "recent")
	assert.Equal(t, map[string]string{old: "old", poison: "poison", recent: "recent"}, peek(3))
	assert.Equal(t, map[string]string{recent: "recent"}, peek(1, "--from="+middle))

	binary := launchReady(t, file)
	worker.awaitEnd(old, poison, recent)
	assert.Equal(t, map[string]string{poison: "poison"}, peek(1, "--dead"))
	output, err := gantry("seek", "bulk", "--to", "earliest")
	assert.Error(t, err)
	assert.Contains(t, output, "an engine is running")
	binary.stop()

	assert.Contains(t, succeed("seek", "bulk", "--to", "earliest", "--rerun", "--dry-run"), "Would forget 3 jobs")
	assert.Contains(t, succeed("seek", "bulk", "--to", middle, "--rerun"), "Forgot 1 job")
	assert.Contains(t, succeed("seek", "bulk", "--to", "earliest"), "--rerun runs them again")
	binary = launchReady(t, file)
	worker.ends.await(t, "the forgotten job to run again", 2, runOf(recent))
	worker.awaitEnd(s.send(s.bulk, "last"))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Regexp(c, `"messages": 0`, binary.operate("status", "--json"))
	}, patience, 250*time.Millisecond)
	binary.stop()
	assert.Len(t, worker.starts.all(), 5, "the jobs on record must not run again")
}
