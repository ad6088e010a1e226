package telemetry_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/telemetry"
)

const (
	producer      = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
	otherProducer = "00-11111111111111111111111111111111-2222222222222222-01"
)

func record() (*tracetest.InMemoryExporter, trace.TracerProvider) {
	exporter := tracetest.NewInMemoryExporter()
	return exporter, sdktrace.NewTracerProvider(sdktrace.WithSyncer(exporter))
}

func header(span trace.SpanContext) string {
	if !span.IsValid() {
		return ""
	}
	return fmt.Sprintf("00-%s-%s-%s", span.TraceID(), span.SpanID(), span.TraceFlags()&trace.FlagsSampled)
}

func attributesOf(span tracetest.SpanStub) map[string]string {
	all := map[string]string{}
	for _, pair := range span.Attributes {
		all[string(pair.Key)] = pair.Value.String()
	}
	return all
}

func TestEachRunContinuesTheProducersTrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		exporter, provider := record()
		var seen []string
		e := start(t, "", engine.Options{Tracer: telemetry.NewTracer(provider), Handler: gantry.HandlerFunc(func(ctx context.Context, job *gantry.Job) error {
			_, limited := ctx.Deadline()
			assert.True(t, limited)
			seen = append(seen, header(trace.SpanContextFromContext(ctx)))
			return obey(ctx, job)
		})})
		id := submit(t, e, "bulk", "retry", map[string]string{"TraceParent": producer, "TRACESTATE": "a=1", "password": "a secret"})
		await(t, e, id)

		spans := exporter.GetSpans()
		require.Len(t, spans, 2)
		for i, span := range spans {
			assert.Equal(t, "process bulk", span.Name)
			assert.Equal(t, trace.SpanKindConsumer, span.SpanKind)
			assert.Equal(t, producer, header(span.Parent))
			assert.Equal(t, "a=1", span.SpanContext.TraceState().String())
			assert.Equal(t, seen[i], header(span.SpanContext))
			assert.NotContains(t, fmt.Sprint(attributesOf(span), span.Events, span.Status), "secret")
		}
		assert.Equal(t, sdktrace.Status{Code: codes.Error, Description: "retry"}, spans[0].Status)
		assert.Equal(t, codes.Unset, spans[1].Status.Code)
		assert.Equal(t, map[string]string{
			"messaging.system": "gantry", "messaging.operation.type": "process", "messaging.operation.name": "process", "messaging.destination.name": "bulk",
			"messaging.consumer.group.name": "gantry-bulk", "messaging.message.id": id, "messaging.message.body.size": "5",
			"gantry.engine": "gantry", "gantry.lane": "bulk", "gantry.attempt": "2", "gantry.replay": "0", "gantry.outcome": "done",
		}, attributesOf(spans[1]))
	})
}

func TestAPreemptedRunIsNoError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		exporter, provider := record()
		e := start(t, "preempt: cancel", engine.Options{Tracer: telemetry.NewTracer(provider), Handler: obey})
		bulk := submit(t, e, "bulk", "slow", nil)
		time.Sleep(10 * time.Second)
		submit(t, e, "urgent", "fail", nil)
		await(t, e, bulk)
		var runs []string
		for _, span := range exporter.GetSpans() {
			runs = append(runs, fmt.Sprint(attributesOf(span)["gantry.outcome"], " ", span.Status.Code, " ", span.EndTime.Sub(span.StartTime).Round(time.Second)))
		}
		assert.Equal(t, []string{"yield Unset 10s", "fail Error 0s", "done Unset 1m0s"}, runs)
	})
}

func TestWhichTraceAJobContinues(t *testing.T) {
	exporter, provider := record()
	e := start(t, "", engine.Options{Tracer: telemetry.NewTracer(provider), Handler: obey})
	inSpan, caller := provider.Tracer("host").Start(t.Context(), "upload")
	defer caller.End()
	full := map[string]string{}
	for i := range 128 {
		full[fmt.Sprint("p", i)] = "x"
	}
	for name, c := range map[string]struct {
		inSpan     bool
		properties map[string]string
		parent     string
	}{
		"the caller's":               {true, nil, header(caller.SpanContext())},
		"the message's own":          {true, map[string]string{"traceparent": producer}, producer},
		"RocketMQ's system property": {false, map[string]string{"TRACE_CONTEXT": producer}, producer},
		"none if it is malformed":    {false, map[string]string{"traceparent": "00-oops"}, ""},
		"none if there is no room":   {true, full, ""},
	} {
		exporter.Reset()
		ctx := map[bool]context.Context{true: inSpan, false: t.Context()}[c.inSpan]
		id, err := e.Submit(ctx, "bulk", engine.Submission{Body: []byte("x"), Properties: c.properties})
		require.NoError(t, err, name)
		assert.Equal(t, gantry.StateDone, await(t, e, id).State, name)
		require.Len(t, exporter.GetSpans(), 1, name)
		assert.Equal(t, c.parent, header(exporter.GetSpans()[0].Parent), name)
	}
}

func TestABatchLinksItsProducers(t *testing.T) {
	exporter, provider := record()
	e := start(t, "worker: {batch: {size: 3, wait: 1m}}", engine.Options{
		Tracer: telemetry.NewTracer(provider),
		Handler: gantry.BatchFunc(func(ctx context.Context, _ []*gantry.Job) error {
			assert.True(t, trace.SpanFromContext(ctx).IsRecording())
			return gantry.Outcomes{nil, gantry.Fail(errors.New("bad")), nil}
		}),
	})
	submit(t, e, "bulk", "a", map[string]string{"traceparent": producer})
	submit(t, e, "bulk", "b", map[string]string{"traceparent": otherProducer})
	await(t, e, submit(t, e, "bulk", "c", nil))

	require.Len(t, exporter.GetSpans(), 1)
	span := exporter.GetSpans()[0]
	assert.False(t, span.Parent.IsValid())
	require.Len(t, span.Links, 2)
	assert.Equal(t, []string{producer, otherProducer}, []string{header(span.Links[0].SpanContext), header(span.Links[1].SpanContext)})
	assert.Subset(t, attributesOf(span), map[string]string{"messaging.batch.message_count": "3", "gantry.outcome": "fail", "gantry.outcomes": `["done","fail","done"]`})
}

type brokenTracer struct{ engine.Tracer }

func (brokenTracer) Start(context.Context, engine.Operation) (context.Context, func([]gantry.Outcome)) {
	panic("broken")
}

func TestATracerThatPanicsCostsNoJob(t *testing.T) {
	_, provider := record()
	e := start(t, "", engine.Options{Tracer: brokenTracer{telemetry.NewTracer(provider)}, Handler: obey})
	assert.Equal(t, gantry.StateDone, await(t, e, submit(t, e, "bulk", "x", nil)).State)
}
