package actors

import (
	"context"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/tracecontext"
	"github.com/gantry/gantry/messages"
)

// Tracer makes a span of each run and each delivery. It is called from many goroutines at once.
type Tracer interface {
	// Start returns a context that derives from ctx and holds the span. The engine
	// calls end once, with an outcome for each job.
	Start(ctx context.Context, operation Operation) (traced context.Context, end func([]gantry.Outcome))
	// Current returns the W3C headers of the span in ctx, or nothing.
	Current(ctx context.Context) (traceparent, tracestate string)
}

// Operation is what a span is of. A [Tracer] must neither change nor keep it.
type Operation struct {
	Settings *config.Config
	// Jobs has one entry, or those of a batch.
	Jobs []*gantry.Job
	// Reports is the state that a delivery reports, and is empty for a run.
	Reports gantry.State
}

// trace needs a tracer. One that panics costs the span, and not the job.
func (g *Group) trace(ctx context.Context, jobs []*gantry.Job, reports gantry.State) (traced context.Context, end func([]gantry.Outcome)) {
	traced, end = ctx, func([]gantry.Outcome) {}
	_ = protect(func() error {
		spanned, endSpan := g.tracer.Start(ctx, Operation{Settings: &g.settings, Jobs: jobs, Reports: reports})
		end = func(outcomes []gantry.Outcome) { _ = protect(func() error { endSpan(outcomes); return nil }) }
		traced = tracecontext.With(spanned, tracecontext.New(g.tracer.Current(spanned)))
		return nil
	})
	return traced, end
}

// startSpan returns the context for whoever does the work.
func (r *run) startSpan() (ctx context.Context) {
	if r.parser.group.tracer == nil {
		return &r.ctx
	}
	jobs := []*gantry.Job{&r.job}
	for _, rider := range r.riders {
		jobs = append(jobs, &rider.job)
	}
	ctx, r.spanEnd = r.parser.group.trace(&r.ctx, jobs, "")
	return ctx
}

func (r *run) endSpan(returned *messages.Returned) {
	if r.spanEnd == nil {
		return
	}
	outcomes := make([]gantry.Outcome, len(r.riders)+1)
	for i := range outcomes {
		outcomes[i] = returned.Of(i).Ending.Counted()
	}
	r.spanEnd(outcomes)
}
