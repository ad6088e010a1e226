package worker_test

import (
	"bytes"
	"io"
	"log/slog"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/worker"
)

func TestMain(m *testing.M) {
	worker.Reroute(dialFake)
	goleak.VerifyTestMain(m)
}

// run is the engine's side of a job, which has no checkpoint.
type run struct {
	gantry.Run
	result io.Writer
}

func (r run) LastCheckpoint() []byte { return nil }

func (r run) Result() io.Writer { return r.result }

func newJob(body string, result io.Writer) *gantry.Job {
	return &gantry.Job{ID: "A1", Lane: "bulk", Attempt: 2, Body: []byte(body), Run: run{result: result}}
}

func newHandler(t *testing.T, settings config.Worker) gantry.Handler {
	t.Helper()
	handler, err := worker.New(config.Config{DataDir: t.TempDir(), Worker: settings}, worker.Options{Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	return handler
}

func handle(t *testing.T, handler gantry.Handler, body string) (string, error) {
	t.Helper()
	var result bytes.Buffer
	err := handler.Handle(t.Context(), newJob(body, &result))
	return result.String(), err
}

func assertOutcome(t *testing.T, want gantry.Outcome, err error) {
	t.Helper()
	got, _ := gantry.OutcomeOf(err)
	assert.Equal(t, want, got, "the error was: %v", err)
}

type writerFunc func(data []byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

var fullDisk = writerFunc(func([]byte) (int, error) { return 0, gantry.Fail(io.ErrShortWrite) })

func TestUnusableSettingsAreRefusedAtStart(t *testing.T) {
	plain := t.TempDir() + "/plain"
	require.NoError(t, os.WriteFile(plain, nil, 0o600))
	for want, settings := range map[string]config.Worker{
		"nothing is set":       {},
		"cannot find":          {Command: []string{"gantry-no-such-program"}},
		"no shell is involved": {Command: []string{"wc -c"}},
		"plain":                {Command: []string{plain}},
		"no broker to send":    {Publish: &config.Publish{Topic: "orders"}},
		"unknown name":         {HTTP: &config.HTTP{Request: config.Request{URL: "http://parser/{{ nope }}"}}},
	} {
		_, err := worker.New(config.Config{Worker: settings}, worker.Options{})
		require.ErrorAs(t, err, new(*config.Error))
		assert.ErrorContains(t, err, want)
	}
}
