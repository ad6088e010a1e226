package telemetry_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/server"
	"github.com/gantry/gantry/telemetry"
)

// passage is a job that was submitted over HTTP in the producer's trace.
type passage struct {
	*engine.Engine
	broker broker.Broker
	api    http.Handler
	id     string
	// want returns the traceparent and the tracestate that the span of this name passes on.
	want func(span string) string
}

func (p *passage) post(t *testing.T, path string, into any) {
	t.Helper()
	request, answer := httptest.NewRequest(http.MethodPost, "http://127.0.0.1"+path, strings.NewReader("job")), httptest.NewRecorder()
	request.Header.Set("traceparent", producer)
	request.Header.Set("tracestate", "a=1")
	p.api.ServeHTTP(answer, request)
	require.Less(t, answer.Code, http.StatusMultipleChoices, answer.Body)
	if into != nil {
		require.NoError(t, json.Unmarshal(answer.Body.Bytes(), into))
	}
}

// withAndWithoutTracer expects the engine's own span to be passed on, or else the producer's.
func withAndWithoutTracer(t *testing.T, yaml string, test func(*testing.T, *passage)) {
	for _, traced := range []bool{true, false} {
		t.Run(fmt.Sprint("traced=", traced), func(t *testing.T) {
			exporter, provider := record()
			options := engine.Options{Broker: memoryBroker(t)}
			if traced {
				options.Tracer = telemetry.NewTracer(provider)
			}
			p := &passage{Engine: start(t, yaml, options), broker: options.Broker, want: func(name string) string {
				parent := producer
				for _, span := range exporter.GetSpans() {
					assert.Equal(t, parent, header(span.Parent), "each span is the child of the last")
					if parent = header(span.SpanContext); span.Name == name {
						return parent + " a=1"
					}
				}
				assert.False(t, traced, "there is no span %q", name)
				return producer + " a=1"
			}}
			var submitted server.Submitted
			p.api = server.New(p.Engine, nil)
			p.post(t, "/v1/lanes/bulk/jobs", &submitted)
			p.id = submitted.ID
			test(t, p)
		})
	}
}

func TestTheTraceReachesAnHTTPWorkerAndTheCallback(t *testing.T) {
	var seen sync.Map
	worker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen.Store(r.URL.Path, strings.TrimSpace(r.Header.Get("traceparent")+" "+r.Header.Get("tracestate")))
		if r.URL.Path == "/call" {
			w.WriteHeader(http.StatusAccepted)
		}
		_, _ = io.WriteString(w, "{}")
	}))
	defer worker.Close()
	withAndWithoutTracer(t, strings.ReplaceAll(`
worker:
  input: {url: URL/input}
  http: {url: URL/call, poll: {url: URL/poll, every: 10ms, rules: [{when: "true", then: done}]}, fetch: {url: URL/fetch}}
  deliver: {url: URL/deliver}`, "URL", worker.URL), func(t *testing.T, p *passage) {
		await(t, p.Engine, p.id)
		run := p.want("process bulk")
		for path, want := range map[string]string{"/input": "", "/call": run, "/poll": run, "/fetch": run, "/deliver": p.want("deliver bulk")} {
			got, _ := seen.LoadAndDelete(path)
			assert.Equal(t, want, got, path)
		}
	})
}

func TestTheTraceReachesACommand(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs a shell")
	}
	t.Setenv("TRACEPARENT", otherProducer)
	withAndWithoutTracer(t, `worker: {command: [sh, -c, 'printf %s "$TRACEPARENT $TRACESTATE"']}`, func(t *testing.T, p *passage) {
		await(t, p.Engine, p.id)
		result, _, err := p.Result(p.id)
		require.NoError(t, err)
		got, err := io.ReadAll(result)
		require.NoError(t, err)
		assert.Equal(t, p.want("process bulk"), string(got))
	})
}

func TestTheTraceReachesAWorkerThatTakes(t *testing.T) {
	withAndWithoutTracer(t, "worker: {take: {}}", func(t *testing.T, p *passage) {
		var taken server.Taken
		p.post(t, "/v1/leases?wait=20s", &taken)
		require.Len(t, taken.Leases, 1)
		lease := taken.Leases[0]
		p.post(t, "/v1/leases/"+lease.ID+"/done", nil)
		assert.Equal(t, p.want("process bulk"), lease.Job.Traceparent+" "+lease.Job.Tracestate)
	})
}

func TestTheTraceReachesOtherTopics(t *testing.T) {
	withAndWithoutTracer(t, "worker: {publish: {topic: onward}, deliver: {topic: reports}}", func(t *testing.T, p *passage) {
		await(t, p.Engine, p.id)
		for topic, span := range map[string]string{"onward": "process bulk", "reports": "deliver bulk"} {
			consumers, err := p.broker.Subscribe(t.Context(), []broker.Subscription{{Topic: topic, Group: "reader"}})
			require.NoError(t, err)
			batch, err := consumers[0].Receive(t.Context(), consumers[0].Sources()[0], 1)
			require.NoError(t, err)
			require.Len(t, batch.Deliveries, 1)
			properties := batch.Deliveries[0].Properties
			assert.Equal(t, p.want(span), properties["traceparent"]+" "+properties["tracestate"])
		}
	})
}
