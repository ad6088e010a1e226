package worker_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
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
