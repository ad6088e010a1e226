package worker_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/worker"
)

func TestEachJobOfABatchGetsItsOwnOutcome(t *testing.T) {
	const a, b = `"embedding": [0.10,1e-05]`, `"embedding": [2]`
	// No results stand for a failure of the whole batch.
	for data, want := range map[string][]string{
		`{` + a + `}, {` + b + `}`:                         {"[0.10,1e-05]", "fail", "[2]"},
		`{"index": 1, ` + b + `}, {"index": 0, ` + a + `}`: {"[0.10,1e-05]", "fail", "[2]"},
		`{"error": "long"}, {}`:                            {"fail", "fail", "retry"},
		`{"index": 0, ` + b + `}, {"index": 0, ` + a + `}`: nil,
		`{` + a + `}`: nil,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			assert.JSONEq(t, `{"model": "default", "input": ["a", "b"]}`, string(body))
			_, _ = io.WriteString(w, `{"data": [`+data+`]}`)
		}))
		t.Cleanup(server.Close)
		handler, ok := newHandler(t, config.Worker{Preset: "embeddings", Targets: []string{server.URL}, Batch: &config.Batch{
			Item: `"{{ json.text }}"`, Rules: []config.Rule{{When: "json.error != nil", Then: config.Fail}},
		}}).(gantry.BatchHandler)
		require.True(t, ok)
		var results [3]strings.Builder
		jobs := []*gantry.Job{newJob(`{"text": "a"}`, &results[0]), newJob("not JSON", &results[1]), newJob(`{"text": "b"}`, &results[2])}
		for _, job := range jobs {
			job.Target = server.URL
		}
		err := handler.HandleBatch(t.Context(), jobs)
		if want == nil {
			require.ErrorContains(t, err, "does not fit the batch", data)
			assert.Empty(t, results[0].String()+results[2].String(), data)
			continue
		}
		var outcomes gantry.Outcomes
		require.ErrorAs(t, err, &outcomes, data)
		for i, err := range outcomes {
			got := results[i].String()
			if outcome, _ := gantry.OutcomeOf(err); err != nil {
				got = string(outcome)
			}
			assert.Equal(t, want[i], got, data)
		}
	}
}

// BenchmarkEmbeddings times one call whose answer is 64 vectors of 1,536 numbers.
func BenchmarkEmbeddings(b *testing.B) {
	const size, dimensions = 64, 1536
	vector := make([]float64, dimensions)
	for i := range vector {
		vector[i] = math.Sin(float64(i)) / 30
	}
	elements := make([]map[string]any, size)
	for i := range elements {
		elements[i] = map[string]any{"index": i, "object": "embedding", "embedding": vector}
	}
	compact, err := json.Marshal(map[string]any{"data": elements})
	require.NoError(b, err)
	var indented bytes.Buffer
	require.NoError(b, json.Indent(&indented, compact, "", "  "))

	for _, c := range []struct {
		name   string
		answer []byte
	}{{"compact", compact}, {"indented", indented.Bytes()}} {
		b.Run(c.name, func(b *testing.B) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(c.answer) }))
			defer server.Close()
			handler, err := worker.New(config.Config{DataDir: b.TempDir(), Worker: config.Worker{Preset: "embeddings", Targets: []string{server.URL}}}, worker.Options{})
			require.NoError(b, err)
			batches, ok := handler.(gantry.BatchHandler)
			require.True(b, ok)
			jobs := make([]*gantry.Job, size)
			for i := range jobs {
				jobs[i] = newJob("text", io.Discard)
				jobs[i].Target = server.URL
			}
			b.SetBytes(int64(len(c.answer)))
			b.ReportAllocs()
			for b.Loop() {
				require.NoError(b, batches.HandleBatch(b.Context(), jobs))
			}
		})
	}
}

// The answers are those of llama.cpp b9222.
func TestTheEmbeddingsPresetTellsABadServerFromABadText(t *testing.T) {
	for _, c := range []struct {
		status  int
		message string
		want    gantry.Outcome
	}{
		{501, "This server does not support embeddings. Start it with `--embeddings`", gantry.OutcomeBusy},
		{400, "Pooling type 'none' is not OAI compatible. Please use a different pooling type", gantry.OutcomeBusy},
		{400, "The format to return the embeddings in. Can be either float or base64", gantry.OutcomeBusy},
		{400, "input (702 tokens) is larger than the max context size (512 tokens). skipping", gantry.OutcomeFail},
		{500, "input (702 tokens) is too large to process. increase the physical batch size (current batch size: 512)", gantry.OutcomeFail},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			_, _ = fmt.Fprintf(w, `{"error": {"code": %d, "message": %q}}`, c.status, c.message)
		}))
		t.Cleanup(server.Close)
		job := newJob("text", io.Discard)
		job.Target = server.URL
		err := newHandler(t, config.Worker{Preset: "embeddings", Targets: []string{server.URL}}).Handle(t.Context(), job)
		require.ErrorContains(t, err, c.message)
		outcome, _ := gantry.OutcomeOf(err)
		assert.Equal(t, c.want, outcome, c.message)
	}
}
