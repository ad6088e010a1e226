package gantry

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
)

// Handler does the work of a job.
//
// Handle returns nil when the job is done. A plain error or a panic spends an
// attempt; [Fail], [Busy], [Snooze] and [Unknown] give the other outcomes. The
// slot stays taken until Handle returns, even after ctx is cancelled, and
// [context.Cause] tells why it was. Handle must not keep job after it returns.
type Handler interface {
	Handle(ctx context.Context, job *Job) error
}

// HandlerFunc makes a function a [Handler].
type HandlerFunc func(ctx context.Context, job *Job) error

// Handle calls f.
func (f HandlerFunc) Handle(ctx context.Context, job *Job) error { return f(ctx, job) }

// Remote is a [Handler] whose work happens elsewhere, and may go on after
// Handle has returned [Unknown].
type Remote interface {
	Handler
	// Idle reports whether the worker is known to be doing nothing. The engine
	// asks while a slot is closed, and opens the slot on true. The target is as
	// in [Job.Target].
	Idle(ctx context.Context, target string) bool
}

// JSON makes a [Handler] that decodes each body into a T. A body that does not
// decode is dead-lettered with the reason, since no retry would mend it.
func JSON[T any](handle func(ctx context.Context, job *Job, payload T) error) Handler {
	return HandlerFunc(func(ctx context.Context, job *Job) error {
		var payload T
		if err := json.Unmarshal(bytes.TrimPrefix(job.Body, []byte("\uFEFF")), &payload); err != nil {
			return Fail(fmt.Errorf("the body is not the JSON of a %T: %w", payload, err))
		}
		return handle(ctx, job, payload)
	})
}
