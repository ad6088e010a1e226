//go:build unix

package main

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/embedded"
)

func TestPeekShowsBodiesSafely(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	at := func(arguments ...string) ending { return invoke("", append(arguments, "--data-dir", dataDir)...) }
	assert.Contains(t, at("peek", "bulk").stderr, "check data_dir")
	store, err := embedded.Open(filepath.Join(dataDir, embedded.FileName))
	require.NoError(t, err)
	for _, message := range []broker.Message{{ID: "A", Tag: "pdf", Body: []byte("\x1b[2J\n\u202e")}, {ID: "B", Body: []byte{0xff}}} {
		message.Topic = "bulk"
		_, err := store.Send(t.Context(), message)
		require.NoError(t, err)
	}
	require.NoError(t, store.Close())

	first := at("peek", "bulk", "-n", "1")
	assert.Regexp(t, `^embedded/0=1 .* A .* tag=pdf\n    \\x1b\[2J\n    \\u202e\n$`, first.stdout)
	assert.Contains(t, first.stderr, "There are more")
	assert.Regexp(t, `^{"id":"A".*"body":"\\u001b\[2J\\n\\u202e"}\n$`, at("peek", "bulk", "--tag", "pdf", "--json").stdout)
	assert.Regexp(t, `^{"id":"B".*"body_base64":"/w=="}\n$`, at("peek", "--topic", "bulk", "--offset", "2", "--json", "-f", "-n", "1").stdout)
	assert.Equal(t, ending{stderr: "There are no messages.\n"}, at("peek", "bulk", "--dead"))

	for want, arguments := range map[string][]string{
		"name a lane":         {"peek"},
		"the lanes are":       {"peek", "bluk"},
		"or use --offset":     {"peek", "bulk", "--from", "12"},
		"in the future":       {"peek", "bulk", "--from", "2200-01-01T00:00:00Z"},
		"has no offset 9":     {"seek", "bulk", "--offset", "9"},
		"has no queue":        {"seek", "bulk", "--offset", "a/0=1"},
		"say where to":        {"seek", "bulk"},
		"the engine's ledger": {"seek", "bulk", "--to", "1h", "--rerun"},
	} {
		ended := at(arguments...)
		assert.Equal(t, exitUsage, ended.status, arguments)
		assert.Contains(t, ended.stderr, want)
	}
}

func TestARerunKeepsTheOrderOfAFIFOLane(t *testing.T) {
	t.Parallel()
	worker, dataDir := gatedCommand{t.TempDir()}, t.TempDir()
	worker.open(t)
	command, err := json.Marshal(worker.arguments()[1:])
	require.NoError(t, err)
	file := writeFile(t, "gantry.yaml", "lanes: [{name: edits, order: fifo}]\nworker: {command: "+string(command)+"}")
	seek := func(arguments ...string) ending {
		return invoke("", append([]string{"seek", "edits", "-c", file, "--data-dir", dataDir, "--to", "earliest", "--rerun"}, arguments...)...)
	}

	first := launch(t, dataDir, "-c", file).awaitReadiness(http.StatusOK)
	require.Equal(t, exitSuccess, first.send("a\nb\n", "edits", "--lines", "--wait").status)
	require.Equal(t, exitSuccess, first.send("c", "edits", "--delay", "1h").status)
	first.awaitJobs(gantry.StateDelayed, 1)
	assert.Contains(t, seek().stderr, "an engine is running")
	assert.Contains(t, seek("--dry-run").stdout, "Would forget 2 jobs that had finished")
	first.signal(syscall.SIGTERM)
	require.Equal(t, exitSuccess, first.wait().status)

	assert.Regexp(t, "Forgot 2 jobs that had finished.\nForgot 1 job that had not", seek().stdout)
	second := launch(t, dataDir, "-c", file).awaitReadiness(http.StatusOK)
	worker.await(t, "start a", "end a", "start b", "end b", "start a", "end a", "start b", "end b")
	second.awaitJobs(gantry.StateDelayed, 1)
}
