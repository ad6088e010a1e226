package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/steer"
	"github.com/gantry/gantry/internal/template"
	"github.com/gantry/gantry/internal/tracecontext"
)

// pipeline is what HTTP workers and commands share: it gets a job's input, and
// has its target's step do the whole of it or each slice.
type pipeline struct {
	*inputs
	// slicer and delivery are nil unless the settings have them.
	slicer   *slicer
	delivery *Delivery
	steps    map[string]step
}

// step does one piece of work, and writes its result.
type step interface {
	do(ctx context.Context, w *work) error
}

// work is a job at its current slice.
type work struct {
	job   *gantry.Job
	run   steer.Run
	scope *template.Scope
	input template.File
	at    place
}

// place is a job's checkpoint. Its tags are part of the ledger's format.
type place struct {
	// First and Last are the pages of the slice to do. All three are 0 for a job that is not cut.
	First int `json:"first,omitempty"`
	Last  int `json:"last,omitempty"`
	Pages int `json:"pages,omitempty"`
	// Took is the time of the last slice if this one is at most half its size. Overhead is
	// what a call costs whatever its size, once a slice that was halved has been no quicker.
	Took     time.Duration `json:"took,omitempty"`
	Overhead time.Duration `json:"overhead,omitempty"`
	// Version identifies the input that the earlier slices were of.
	Version string `json:"version,omitempty"`
	// Call is the answer that began a task at Target, until that task is over.
	Call   []byte `json:"call,omitzero"`
	Target string `json:"target,omitempty"`
}

func newPipeline(settings config.Config, options Options) (p *pipeline, err error) {
	p = &pipeline{inputs: newInputs(settings, options), steps: map[string]step{}}
	if settings.Worker.Sliced() {
		p.slicer, err = newSlicer(*settings.Worker.Slices, options.CountPages)
	}
	if err == nil && settings.Worker.Deliver != nil {
		p.delivery, err = NewDelivery(settings, options)
	}
	return p, err
}

func (p *pipeline) Handle(ctx context.Context, job *gantry.Job) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ctx = tracecontext.Continue(ctx, job.Properties)
	step, known := p.steps[job.Target]
	if !known {
		return unknownTarget(job.Target)
	}
	if err := p.delivery.check(job); err != nil {
		return gantry.Fail(err)
	}
	w := &work{job: job, run: steer.Of(job), scope: template.NewScope(job)}
	job.Resume(&w.at)
	input, err := p.open(ctx, w)
	if err != nil {
		return err
	}
	defer input.close()
	w.input = input.File
	w.scope.SetInput(input.File)

	if err := p.plan(ctx, w, input.version); err != nil {
		return err
	}
	if w.at.Pages == 0 {
		return step.do(ctx, w)
	}
	return p.eachSlice(ctx, w, step)
}

func unknownTarget(target string) error {
	return fmt.Errorf("the job's target %q is not one of worker.targets", target)
}

// plan makes sure that w.at is the right place to go on from.
func (p *pipeline) plan(ctx context.Context, w *work, version string) (err error) {
	const remedy = ", so the pages that are done do not fit the rest; retry the job to start afresh"
	switch {
	case w.at.Pages > 0 && p.slicer == nil:
		return gantry.Fail(errors.New("worker.slices was removed in mid-job" + remedy))
	case w.at.First == 1 && w.at.Call == nil:
		w.at = place{} // nothing is done yet, so a new file does no harm
		return p.plan(ctx, w, version)
	case w.at.Pages > 0 && w.at.Version != version:
		return gantry.Fail(errors.New("the file has changed in mid-job" + remedy))
	case w.at.Pages == 0 && w.at.Call == nil && p.slicer != nil:
		w.at, err = p.slicer.first(ctx, w)
		w.at.Version = version
	}
	return err
}

func (p *pipeline) eachSlice(ctx context.Context, w *work, step step) error {
	for {
		w.job.Progress(int64(w.at.First-1), int64(w.at.Pages))
		w.scope.SetSlice(w.at.First, w.at.Last, w.at.Pages)
		w.run.RestartTimeout()
		began, resumed := time.Now(), w.at.Call != nil
		if err := step.do(ctx, w); err != nil {
			return fmt.Errorf("pages %d-%d: %w", w.at.First, w.at.Last, err)
		}
		w.job.Progress(int64(w.at.Last), int64(w.at.Pages))
		if w.at.Last == w.at.Pages {
			return nil
		}
		took := time.Since(began)
		if resumed {
			took = 0 // most of the task's time was not seen
		}
		w.at = p.slicer.next(w.at, took)
		if err := w.job.Checkpoint(ctx, w.at); err != nil {
			return err
		}
	}
}

// keep commits the job's place; see [steer.Run.Keep].
func (w *work) keep(attached bool) {
	state, _ := json.Marshal(w.at) // It has only plain fields.
	w.run.Keep(state, attached)
}

// unfit is the outcome of a job whose values do not fit the settings.
func (w *work) unfit(err error, sliced bool) error {
	if sliced && w.at.Pages == 0 {
		err = fmt.Errorf("%w (the file is not a PDF, so it has no slice.first or slice.last)", err)
	}
	return gantry.Fail(err)
}
