package telemetry

import (
	"context"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.43.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/internal/tracecontext"
)

const (
	keyEngine  = attribute.Key("gantry.engine")
	keyLane    = attribute.Key("gantry.lane")
	keyTarget  = attribute.Key("gantry.target")
	keyAttempt = attribute.Key("gantry.attempt")
	keyReplay  = attribute.Key("gantry.replay")
	keyState   = attribute.Key("gantry.state")
	keyOutcome = attribute.Key("gantry.outcome")
	// keyOutcomes has an entry for each job of a batch.
	keyOutcomes = attribute.Key("gantry.outcomes")

	// rememberedRuns bounds the runs whose delivery can still be their child.
	rememberedRuns = 10_000
)

// worstFirst gives a batch its outcome. The first four are errors.
var worstFirst = []gantry.Outcome{
	gantry.OutcomeFail, gantry.OutcomeUnknown, gantry.OutcomeRetry, gantry.OutcomeBusy, gantry.OutcomeSnooze, gantry.OutcomeYield, gantry.OutcomeDone,
}

type tracer struct {
	spans    trace.Tracer
	lastRuns *lru.Cache[jobKey, trace.SpanContext]
}

// jobKey tells apart the jobs that one message makes.
type jobKey struct{ engine, lane, id string }

// NewTracer returns a tracer that makes a span of each run of a job and of each
// try at a delivery. Several engines may share it.
func NewTracer(provider trace.TracerProvider) engine.Tracer {
	lastRuns, _ := lru.New[jobKey, trace.SpanContext](rememberedRuns) // It refuses only a size under 1.
	return &tracer{provider.Tracer("github.com/gantry/gantry/telemetry", trace.WithSchemaURL(semconv.SchemaURL)), lastRuns}
}

func (t *tracer) Start(ctx context.Context, operation engine.Operation) (context.Context, func([]gantry.Outcome)) {
	var span trace.Span
	if operation.Reports == "" {
		ctx, span = t.startRun(ctx, operation.Settings, operation.Jobs)
	} else {
		ctx, span = t.startDelivery(ctx, operation.Settings, operation.Jobs[0], operation.Reports)
	}
	return ctx, func(outcomes []gantry.Outcome) { end(span, outcomes) }
}

func (t *tracer) Current(ctx context.Context) (traceparent, tracestate string) {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[tracecontext.ParentName], carrier[tracecontext.StateName]
}

func (t *tracer) startRun(ctx context.Context, settings *config.Config, jobs []*gantry.Job) (context.Context, trace.Span) {
	first := jobs[0]
	attributes := append(aboutLane(settings, first), semconv.MessagingOperationTypeProcess, semconv.MessagingOperationName("process"))
	var links []trace.Link
	if len(jobs) == 1 {
		ctx, attributes = trace.ContextWithSpanContext(ctx, producerOf(first)), append(attributes, aboutJob(first)...)
	} else {
		// A span has one parent, so a batch begins a trace of its own.
		attributes = append(attributes, semconv.MessagingBatchMessageCount(len(jobs)))
		for _, job := range jobs {
			links = append(links, trace.Link{SpanContext: producerOf(job), Attributes: aboutJob(job)})
		}
		links = slices.DeleteFunc(links, func(link trace.Link) bool { return !link.SpanContext.IsValid() })
	}
	ctx, span := t.spans.Start(ctx, "process "+first.Topic, trace.WithSpanKind(trace.SpanKindConsumer), trace.WithAttributes(attributes...), trace.WithLinks(links...))
	if settings.Worker.Deliver != nil && len(jobs) == 1 {
		t.lastRuns.Add(jobKey{settings.Name, first.Lane, first.ID}, span.SpanContext())
	}
	return ctx, span
}

// startDelivery follows the job's last run, or else its producer.
func (t *tracer) startDelivery(ctx context.Context, settings *config.Config, job *gantry.Job, state gantry.State) (context.Context, trace.Span) {
	parent, ran := t.lastRuns.Get(jobKey{settings.Name, job.Lane, job.ID})
	if !ran {
		parent = producerOf(job)
	}
	attributes := append(aboutJob(job), keyEngine.String(settings.Name), keyLane.String(job.Lane), keyState.String(string(state)))
	return t.spans.Start(trace.ContextWithSpanContext(ctx, parent), "deliver "+job.Lane, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(attributes...))
}

// end leaves out the error's text, which may quote a body.
func end(span trace.Span, outcomes []gantry.Outcome) {
	defer span.End()
	rank := slices.IndexFunc(worstFirst, func(outcome gantry.Outcome) bool { return slices.Contains(outcomes, outcome) })
	worst := string(worstFirst[rank])
	span.SetAttributes(keyOutcome.String(worst))
	if rank <= slices.Index(worstFirst, gantry.OutcomeBusy) {
		span.SetAttributes(semconv.ErrorTypeKey.String(worst))
		span.SetStatus(codes.Error, worst)
	}
	if len(outcomes) > 1 {
		each := make([]string, len(outcomes))
		for i, outcome := range outcomes {
			each[i] = string(outcome)
		}
		span.SetAttributes(keyOutcomes.StringSlice(each))
	}
}

// producerOf returns an invalid context if the message has no trace.
func producerOf(job *gantry.Job) trace.SpanContext {
	sent := tracecontext.Read(job.Properties)
	carrier := propagation.MapCarrier{tracecontext.ParentName: sent.Parent, tracecontext.StateName: sent.State}
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier))
}

func aboutLane(settings *config.Config, job *gantry.Job) []attribute.KeyValue {
	about := []attribute.KeyValue{semconv.MessagingDestinationName(job.Topic), keyEngine.String(settings.Name), keyLane.String(job.Lane)}
	// A job that was promoted has left the lane whose group received it.
	if at := slices.IndexFunc(settings.Lanes, func(lane config.Lane) bool { return lane.Name == job.Lane && lane.Topic == job.Topic }); at >= 0 {
		about = append(about, semconv.MessagingConsumerGroupName(settings.Lanes[at].Group))
	}
	if job.Target != "" {
		about = append(about, keyTarget.String(job.Target))
	}
	if settings.Broker == nil {
		return append(about, semconv.MessagingSystemKey.String("gantry"))
	}
	return append(about, semconv.MessagingSystemRocketMQ, semconv.MessagingRocketMQNamespace(settings.Broker.Namespace))
}

// aboutJob leaves out the keys and the message group, which often name a customer.
func aboutJob(job *gantry.Job) []attribute.KeyValue {
	about := []attribute.KeyValue{
		semconv.MessagingMessageID(job.ID), semconv.MessagingMessageBodySize(len(job.Body)), keyAttempt.Int(job.Attempt), keyReplay.Int(job.Replay),
	}
	if job.Tag != "" {
		about = append(about, semconv.MessagingRocketMQMessageTag(job.Tag))
	}
	return about
}
