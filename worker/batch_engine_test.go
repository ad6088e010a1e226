package worker_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
)

const batchesOfEight = `
retry: {attempts: 2, first: 1s}
worker:
  http: {url: "http://model.test/{{ lane }}"}
  batch:
    size: 8
    wait: 1s
    result: "{{ json.upper }}"
    rules:
      - {when: "json.error == 'bad'", then: fail, reason: "it is {{ json.error }}"}
      - {when: "json.error == 'flaky'", then: retry}`

// model answers a list of texts with each in upper case, last first.
type model struct {
	mu    sync.Mutex
	calls [][]string
}

// model serves one. refuse gives the status for a whole batch, or 0.
func (r *rig) model(refuse func(texts []string) int) *model {
	m := &model{}
	r.host("model.test", http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var texts []string
		assert.NoError(r.t, json.NewDecoder(request.Body).Decode(&texts))
		assert.Equal(r.t, "application/json", request.Header.Get("Content-Type"))
		assert.Equal(r.t, fmt.Sprint(len(texts)), request.Header.Get("Gantry-Batch-Size"))
		m.mu.Lock()
		defer m.mu.Unlock()
		m.calls = append(m.calls, texts)
		if status := refuse(texts); status != 0 {
			w.WriteHeader(status)
			return
		}
		var elements []map[string]any
		for i, text := range slices.Backward(texts) {
			element := map[string]any{"index": i, "upper": strings.ToUpper(text)}
			if text == "bad" || text == "flaky" && len(m.calls) == 1 {
				element["error"] = text
			}
			elements = append(elements, element)
		}
		assert.NoError(r.t, json.NewEncoder(w).Encode(elements))
	}))
	return m
}

func (m *model) sizes() (sizes []int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, call := range m.calls {
		sizes = append(sizes, len(call))
	}
	return sizes
}

// submitAll returns the jobs' ids by their bodies.
func (r *rig) submitAll(bodies ...string) map[string]string {
	ids := map[string]string{}
	for _, body := range bodies {
		ids[body] = r.submit("bulk", body)
	}
	return ids
}

func (r *rig) assertUpperAtFirstAttempt(ids map[string]string) {
	r.t.Helper()
	for body, id := range ids {
		assert.Equal(r.t, strings.ToUpper(body), r.result(id))
		assert.Equal(r.t, 1, r.job(id).Attempt, body)
	}
}

func TestJobsOfOneCallEndEachInItsOwnWay(t *testing.T) {
	onFakeClock(t, batchesOfEight, func(t *testing.T, r *rig) {
		server := r.model(func([]string) int { return 0 })
		bad, flaky, binary := r.submit("bulk", "bad"), r.submit("bulk", "flaky"), r.submit("bulk", "\xff")
		r.assertUpperAtFirstAttempt(r.submitAll("a", `", "b`, `{"c": 1}`, "{{ id }}\n文"))

		assert.Contains(t, r.await(bad, gantry.StateDead).Error, "it is bad")
		assert.Contains(t, r.await(binary, gantry.StateDead).Error, "UTF-8")
		assert.Equal(t, "FLAKY", r.result(flaky))
		assert.Equal(t, 2, r.job(flaky).Attempt)
		assert.Equal(t, []int{6, 1}, server.sizes())
	})
}

func TestARefusedBatchIsSplitDownToTheJobAtFault(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusInternalServerError} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			onFakeClock(t, batchesOfEight, func(t *testing.T, r *rig) {
				server := r.model(func(texts []string) int {
					if slices.Contains(texts, "poison") {
						return status
					}
					return 0
				})
				ids := r.submitAll("a", "b", "c", "d", "e", "poison", "f", "g")
				dead := r.await(ids["poison"], gantry.StateDead)
				assert.Contains(t, dead.Error, fmt.Sprint(status))
				delete(ids, "poison")
				r.assertUpperAtFirstAttempt(ids)

				want := []int{8, 4, 4, 2, 2, 1, 1}
				if status == http.StatusInternalServerError {
					want = append(want, 1) // its second attempt
				}
				assert.ElementsMatch(t, want, server.sizes())
			})
		})
	}
}

func TestABatchWaitsOutABusyServer(t *testing.T) {
	onFakeClock(t, batchesOfEight, func(t *testing.T, r *rig) {
		back := time.Now().Add(10 * time.Minute)
		server := r.model(func([]string) int {
			if time.Now().Before(back) {
				return http.StatusServiceUnavailable
			}
			return 0
		})
		r.assertUpperAtFirstAttempt(r.submitAll("a", "b", "c", "d", "e", "f", "g", "h"))
		assert.Empty(t, r.seen(gantry.JobSplit))
		sizes := server.sizes()
		assert.Greater(t, sizes[len(sizes)-1], 1, "batches resume: %v", sizes)
	})
}

func TestAnAnswerThatLacksAnElementGivesNoJobAWrongResult(t *testing.T) {
	onFakeClock(t, batchesOfEight, func(t *testing.T, r *rig) {
		r.host("model.test", http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			var texts, elements []string
			assert.NoError(t, json.NewDecoder(request.Body).Decode(&texts))
			for _, text := range slices.DeleteFunc(texts, func(text string) bool { return text == "skipped" }) {
				elements = append(elements, fmt.Sprintf(`{"upper": %q}`, strings.ToUpper(text)))
			}
			_, _ = io.WriteString(w, "["+strings.Join(elements, ",")+"]")
		}))
		skipped := r.submit("bulk", "skipped")
		r.assertUpperAtFirstAttempt(r.submitAll("a", "b", "c"))
		require.Contains(t, r.await(skipped, gantry.StateDead).Error, "the list's length is 0")
	})
}
