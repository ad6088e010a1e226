package main

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
)

func TestEachRunPrintsWhatIsNew(t *testing.T) {
	settings, err := config.Load("gantry.yaml")
	require.NoError(t, err)
	settings.DataDir = t.TempDir()
	handled := make(chan string, 1)
	running, err := engine.New(settings, engine.Options{
		Logger: slog.New(slog.DiscardHandler),
		Handler: gantry.HandlerFunc(func(_ context.Context, job *gantry.Job) error {
			handled <- job.ID
			return nil
		}),
	})
	require.NoError(t, err)
	require.NoError(t, running.Start(t.Context()))
	defer func() { assert.NoError(t, running.Stop(t.Context())) }()

	for _, texts := range [][]string{{"one", "two"}, {}, {"three"}} {
		var want, printed strings.Builder
		for _, text := range texts {
			_, err := running.Submit(t.Context(), "bulk", engine.Submission{Body: []byte(text)})
			require.NoError(t, err)
			want.WriteString(<-handled + ` "` + text + "\"\n")
		}
		require.NoError(t, audit(t.Context(), settings, &printed))
		assert.Equal(t, want.String(), printed.String())
	}
}
