package worker_test

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/parsertest"
)

// slicedCall sends the message's name, and a range of pages.
const slicedCall = `
    raw: "{{ json.name }}"
    query: {pages: "{{ slice.first }}-{{ slice.last }}"}`

func TestAnUrgentJobPassesBetweenSlices(t *testing.T) {
	for name, call := range bothCalls {
		t.Run(name, func(t *testing.T) {
			const cut = "worker:\n  timeout: 15s\n  slices: {pages: '{{ json.pages }}', size: 10}\n  http:"
			onFakeClock(t, cut+call+slicedCall, func(t *testing.T, r *rig) {
				parser := r.parser("parser.test", timed)
				bulk := r.submit("bulk", `{"name": "b", "pages": 45}`)
				pass(15 * time.Second)
				assert.Equal(t, gantry.Progress{Done: 10, Total: 45}, r.job(bulk).Progress)
				r.await(r.submit("urgent", `{"name": "u", "pages": "3"}`), gantry.StateDone)
				pass(time.Second)
				assert.NoError(t, r.Stop(t.Context()))
				r.start()

				assert.Equal(t, "b[1-10]b[11-20]b[21-30]b[31-40]b[41-45]", r.result(bulk))
				assert.Equal(t, []string{"b[1-10]", "b[11-20]", "u[1-3]", "b[21-30]", "b[31-40]", "b[41-45]"}, parser.Begun())
				assert.Equal(t, 1, r.job(bulk).Attempt, "the time-out is per slice")
			})
		})
	}
}

func TestSlicesGrowToTheirTargetAndKeepTheirKeyInARetry(t *testing.T) {
	onFakeClock(t, "worker:\n  slices: {pages: '{{ json.pages }}', target: 20s}\n  http:"+syncCall+slicedCall, func(t *testing.T, r *rig) {
		var failed atomic.Bool
		parser := r.parser("parser.test", func(call parsertest.Call) error {
			if call.Pages == "15-34" && !failed.Swap(true) {
				return errors.New("crashed")
			}
			return timed(call)
		})
		assert.Equal(t, "b[1-2]b[3-14]b[15-34]b[35-54]b[55-60]", r.result(r.submit("bulk", `{"name": "b", "pages": 60}`)))
		calls := parser.Calls()
		assert.Equal(t, calls[2], calls[3])
		assert.NotEqual(t, calls[1].Key, calls[2].Key)
	})
}

func TestSlicesGrowPastAnOverheadThatIsOverTheirTarget(t *testing.T) {
	onFakeClock(t, "worker:\n  slices: {pages: '{{ json.pages }}', target: 10s}\n  http:"+syncCall+slicedCall, func(t *testing.T, r *rig) {
		r.parser("parser.test", func(call parsertest.Call) error {
			time.Sleep(time.Minute)
			return timed(call)
		})
		assert.Equal(t, "b[1-2]b[3-3]b[4-5]b[6-9]b[10-17]b[18-31]b[32-40]", r.result(r.submit("bulk", `{"name": "b", "pages": 40}`)))
	})
}

func TestEachSliceHasAllTheAttempts(t *testing.T) {
	onFakeClock(t, "worker:\n  slices: {pages: '{{ json.pages }}', size: 1}\n  http:"+syncCall+slicedCall, func(t *testing.T, r *rig) {
		var tries atomic.Int32
		parser := r.parser("parser.test", func(call parsertest.Call) error {
			if tries.Add(1)%3 != 0 || call.Pages == "6-6" {
				return errors.New("crashed")
			}
			return nil
		})
		assert.Contains(t, r.await(r.submit("bulk", `{"name": "b", "pages": 6}`), gantry.StateDead).Error, "pages 6-6")
		assert.Len(t, parser.Calls(), 5*3+4)
	})
}

// resumed is a run whose checkpoint is one that an earlier version has stored.
type resumed struct {
	gantry.Run
	checkpoint string
	result     io.Writer
}

func (r resumed) LastCheckpoint() []byte   { return []byte(r.checkpoint) }
func (r resumed) Result() io.Writer        { return r.result }
func (r resumed) Progress(gantry.Progress) {}

func TestAStoredCheckpointIsStillRead(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Method+" "+r.URL.String()) })
	handler := newHandler(t, config.Worker{
		Targets: []string{server.URL}, Slices: &config.Slices{Pages: "9", Size: 5},
		HTTP: &config.HTTP{
			Request: config.Request{URL: "{{ target }}/{{ slice.range }}"},
			Poll:    &config.Poll{Request: config.Request{URL: "{{ target }}/{{ response.call.id }}/{{ slice.range }}"}},
		},
	})
	var result strings.Builder
	checkpoint := `{"first": 6, "last": 9, "pages": 9, "call": "eyJpZCI6IDd9", "target": "` + server.URL + `"}`
	assert.NoError(t, handler.Handle(t.Context(), &gantry.Job{Target: server.URL, Run: resumed{checkpoint: checkpoint, result: &result}}))
	assert.Equal(t, "GET /7/6-9", result.String())
}

func TestPageCounts(t *testing.T) {
	onFakeClock(t, "worker:\n  slices: {pages: '{{ json.pages }}'}\n  http:"+syncCall+slicedCall, func(t *testing.T, r *rig) {
		for pages, want := range map[string]string{
			"0": "1 or more", "-3": "1 or more", "1.5": "whole number", `"many"`: "whole number", "null": "missing", "1e9": "the limit is 100000",
		} {
			assert.Contains(t, r.await(r.submit("bulk", `{"name": "b", "pages": `+pages+`}`), gantry.StateDead).Error, want)
		}
	})
}

func TestOnlyAPDFIsCounted(t *testing.T) {
	const settings = `
worker:
  input: {name: "{{ body contains 'broken' ? 'scan.PDF' : '' }}"}
  slices: {size: 8}
  http: {url: http://parser.test/parse, raw: "{{ input.name }}", query: {pages: "{{ slice.range }}"}}`
	onFakeClock(t, settings, func(t *testing.T, r *rig) {
		r.parser("parser.test", timed)
		assert.Equal(t, "input.pdf[1-8]input.pdf[9-12]", r.result(r.submit("bulk", "%PDF-1.7"+strings.Repeat(".", 4))))
		assert.Equal(t, "input.html", r.result(r.submit("bulk", "<html></html>")))
		assert.Equal(t, "the PDF is truncated", r.await(r.submit("bulk", "broken"), gantry.StateDead).Error)
	})
}
