package gantry

import (
	"context"
	"errors"
	"fmt"
)

// BatchHandler does several jobs of one lane in one slot, as worker.batch asks.
type BatchHandler interface {
	Handler
	// HandleBatch returns nil if every job is done, or [Outcomes] to give each its own.
	// Any other error is the whole batch's. Unless it is [Busy] or [Snooze], the batch is then
	// split, at no cost in attempts, until the error is that of a single job.
	HandleBatch(ctx context.Context, jobs []*Job) error
}

// BatchFunc makes a function a [BatchHandler].
type BatchFunc func(ctx context.Context, jobs []*Job) error

// HandleBatch calls f.
func (f BatchFunc) HandleBatch(ctx context.Context, jobs []*Job) error { return f(ctx, jobs) }

// Handle calls f with a batch of one.
func (f BatchFunc) Handle(ctx context.Context, job *Job) error {
	err := f(ctx, []*Job{job})
	if each, ok := errors.AsType[Outcomes](err); ok && len(each) == 1 {
		return each[0]
	}
	return err
}

// Outcomes holds, for each job of a batch in order, what a [Handler] would return for it.
type Outcomes []error

func (o Outcomes) Error() string { return fmt.Sprintf("outcomes for %d jobs", len(o)) }
