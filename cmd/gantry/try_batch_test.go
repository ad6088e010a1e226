package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTryAndCheckTakeABatchWorker(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		body, _ := io.ReadAll(r.Body)
		assert.JSONEq(t, `{"model": "default", "input": ["a text"]}`, string(body))
		_, _ = io.WriteString(w, `{"data": [{"index": 0, "embedding": [0.5,1e-07]}]}`)
	}))
	defer server.Close()
	t.Chdir(t.TempDir())
	worker := `worker: {preset: embeddings, targets: ["` + server.URL + `"], `
	settings := writeFile(t, "a.yaml", worker+`batch: {item: "{{ json.text }}"}}`)
	const message = `{"text": "a text"}`

	checked := invoke("", "check", "-c", settings)
	assert.Equal(t, exitSuccess, checked.status, checked.stdout)
	assert.Regexp(t, `ok +worker .* takes connections`, checked.stdout)

	shown := invoke(message, "try", "-c", settings, "-")
	require.Equal(t, exitSuccess, shown.status, shown.stderr)
	assert.Regexp(t, `(?s)POST \S+/v1/embeddings.*Gantry-Batch-Size: 1\n.*\["a text"].*batch of one.* up to 32 jobs`, shown.stdout)

	unfit := invoke("{}", "try", "-c", settings, "--call", "-")
	assert.Equal(t, exitFailure, unfit.status)
	assert.Regexp(t, `dead-letter the job: worker.batch.item: .*json.text`, unfit.stderr)
	assert.Zero(t, calls.Load())

	called := invoke(message, "try", "-c", settings, "--call", "-")
	require.Equal(t, exitSuccess, called.status, called.stderr)
	assert.Equal(t, "[0.5,1e-07]", called.stdout)

	refused := invoke("", "check", "-c", writeFile(t, "b.yaml", worker+`http: {json: {first: "{{ batch[0].text }}"}}}`))
	assert.Equal(t, exitUsage, refused.status)
	assert.Contains(t, refused.stdout+refused.stderr, "compute with them in worker.batch.item")
}
