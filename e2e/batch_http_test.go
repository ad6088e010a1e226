//go:build rocketmq

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gantry/gantry"
)

func TestAnHTTPBatchDeadLettersOnlyItsBadMessage(t *testing.T) {
	t.Parallel()
	var calls journal[[]string]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Input []string }
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&request))
		if calls.add(request.Input); slices.Contains(request.Input, "bad") {
			http.Error(w, `{"error": {"message": "a text is too long"}}`, http.StatusBadRequest)
			return
		}
		var data []string
		for i, text := range slices.Backward(request.Input) {
			data = append(data, fmt.Sprintf(`{"index": %d, "embedding": [%s]}`, i, strings.TrimPrefix(text, "bulk ")))
		}
		_, _ = fmt.Fprintf(w, `{"data": [%s]}`, strings.Join(data, ","))
	}))
	t.Cleanup(server.Close)
	s := newStrictScene(t)
	deadLetters := s.deadLetters(s.bulk)
	bad, good := s.send(s.bulk, "bad"), s.sendMany(s.bulk, 7)
	// With so long a wait, only a full batch starts.
	binary := launchReady(t, s.settingsFile(fmt.Sprintf(`worker: {preset: embeddings, targets: [%q], batch: {size: 8, wait: 1m}}`, server.URL)))

	assert.Contains(t, binary.awaitState(gantry.StateDead, bad).Error, "a text is too long")
	for i, id := range good {
		assert.Equal(t, 1, binary.awaitState(gantry.StateDone, id).Attempt)
		assert.Equal(t, fmt.Sprintf("[%d]", i), binary.operate("show", "--result", id))
	}
	assert.Len(t, calls.all()[0], 8)
	assert.Len(t, calls.all(), 7, "three halvings")
	deadLetters.await(t, "the dead letter", 1, sightingOf(bad))
	assert.Len(t, deadLetters.all(), 1)
}
