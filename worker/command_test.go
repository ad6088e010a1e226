//go:build unix

package worker_test

import (
	"bytes"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/worker"
)

func script(t *testing.T, text string, arguments ...string) gantry.Handler {
	t.Helper()
	return newHandler(t, config.Worker{Command: append([]string{"sh", "-c", text, "--"}, arguments...)})
}

func TestCommandInputAndOutput(t *testing.T) {
	const body = `{"name": "-a b; $(c) 报告"}`
	result, err := handle(t, script(t, `echo "$GANTRY_JOB_ID $GANTRY_LANE $GANTRY_ATTEMPT $# $1"; cat`, "{{ json.name }}"), body)
	require.NoError(t, err)
	assert.Equal(t, "A1 bulk 2 1 -a b; $(c) 报告\n"+body, result)
}

func TestCommandWithALargeBody(t *testing.T) {
	body := strings.Repeat("x", 4<<20)
	result, err := handle(t, script(t, "cat"), body)
	require.NoError(t, err)
	assert.Len(t, result, len(body))

	_, err = handle(t, script(t, "true"), body)
	require.NoError(t, err, "a command need not read its input")

	_, err = handle(t, script(t, "true", "{{ body }}"), body)
	assertOutcome(t, gantry.OutcomeFail, err)
}

func TestCommandExits(t *testing.T) {
	for ending, want := range map[string]gantry.Outcome{
		"exit 65": gantry.OutcomeFail, "exit 75": gantry.OutcomeBusy, "exit 1": gantry.OutcomeRetry, "kill -9 $$": gantry.OutcomeRetry,
	} {
		_, err := handle(t, script(t, "seq 20000 >&2; echo the reason >&2; "+ending), "job")
		assertOutcome(t, want, err)
		require.ErrorContains(t, err, "20000\nthe reason")
		assert.Less(t, len(err.Error()), 2200)
	}
}

func TestCommandFailsAJobThatDoesNotFitItsArguments(t *testing.T) {
	handler := newHandler(t, config.Worker{Command: []string{"echo", "{{ json.path }}"}})
	for _, body := range []string{"not JSON", "{}", `{"path": "-n"}`, `{"path": "a\u0000"}`} {
		_, err := handle(t, handler, body)
		assertOutcome(t, gantry.OutcomeFail, err)
		assert.ErrorContains(t, err, "worker.command[1]")
	}
}

func TestCommandThatCannotStartIsBusy(t *testing.T) {
	program := filepath.Join(t.TempDir(), "ocr.sh")
	require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\r\ncat\r\n"), 0o700))
	_, err := handle(t, newHandler(t, config.Worker{Command: []string{program}}), "job")
	assertOutcome(t, gantry.OutcomeBusy, err)
	assert.ErrorContains(t, err, "CRLF")
}

func TestCommandHasATemporaryFolderOfItsOwn(t *testing.T) {
	folder, err := handle(t, script(t, `touch "$TMPDIR/page" && printf %s "$TMPDIR"`), "job")
	require.NoError(t, err)
	assert.Contains(t, folder, "gantry-job-")
	assert.NoDirExists(t, folder)
}

func TestCommandResultErrorKeepsItsOutcome(t *testing.T) {
	err := script(t, "yes").Handle(t.Context(), newJob("job", fullDisk))
	assertOutcome(t, gantry.OutcomeFail, err)
	assert.ErrorIs(t, err, io.ErrShortWrite)
}

func TestCommandWarnsOfAnExpressionInAScript(t *testing.T) {
	var log bytes.Buffer
	_, err := worker.New(config.Config{Worker: config.Worker{Command: []string{"sh", "-ec", "ocr {{ json.path }}"}}}, worker.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	require.NoError(t, err)
	assert.Contains(t, log.String(), "runs as code")
}
