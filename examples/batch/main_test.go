package main

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
)

func TestTheGoHandler(t *testing.T) {
	embedABatch(t, "gantry.yaml", func(_ *config.Config, embed model) gantry.Handler { return embedWith(embed) })
}

func TestItsTwinForHTTP(t *testing.T) {
	embedABatch(t, "http.yaml", func(settings *config.Config, embed model) gantry.Handler {
		server := httptest.NewServer(serve(embed))
		t.Cleanup(server.Close)
		settings.Worker.Targets = []string{server.URL}
		return nil
	})
}

// serve puts a model behind the API of embedding servers.
func serve(embed model) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Input []string }
		_ = json.NewDecoder(r.Body).Decode(&request)
		vectors, err := embed(r.Context(), request.Input)
		if err != nil {
			http.Error(w, `{"error": {"message": "`+err.Error()+`"}}`, http.StatusBadRequest)
			return
		}
		var data []map[string]any
		for i, vector := range vectors {
			data = append(data, map[string]any{"index": i, "embedding": vector})
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"data": data})
	}
}

// embedABatch submits one full batch, whose first text has no words.
func embedABatch(t *testing.T, file string, connect func(*config.Config, model) gantry.Handler) {
	t.Helper()
	settings, err := config.Load(file)
	require.NoError(t, err)
	settings.DataDir = t.TempDir()
	settings.Worker.Batch.Wait = time.Second // for a slow machine to fill it
	var calls atomic.Int32
	handler := connect(&settings, func(ctx context.Context, texts []string) ([][]float32, error) {
		calls.Add(1)
		return countWords(ctx, texts)
	})
	e, err := engine.New(settings, engine.Options{Handler: handler, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))})
	require.NoError(t, err)
	require.NoError(t, e.Start(t.Context()))
	defer func() { assert.NoError(t, e.Stop(t.Context())) }()

	ids := make([]string, settings.Worker.Batch.Size)
	for words := range ids {
		ids[words], err = e.Submit(t.Context(), "bulk", engine.Submission{Body: []byte(" " + strings.Repeat("word ", words))})
		require.NoError(t, err)
	}
	for words, id := range ids {
		job, err := e.Await(t.Context(), id)
		require.NoError(t, err)
		assert.Equal(t, 1, job.Attempt)
		if words == 0 {
			assert.Equal(t, gantry.StateDead, job.State)
			assert.Contains(t, job.Error, errEmpty.Error())
			continue
		}
		result, _, err := e.Result(id)
		require.NoError(t, err)
		var vector []int
		require.NoError(t, json.NewDecoder(result).Decode(&vector))
		assert.Contains(t, vector, words)
	}
	assert.Less(t, int(calls.Load()), len(ids), "jobs share calls")
}
