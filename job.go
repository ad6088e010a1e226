package gantry

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"
)

// MaxCheckpoint is the size limit of a checkpoint's JSON, in bytes.
const MaxCheckpoint = 1 << 20

// Job is one message, as a [Handler] sees it. Body, Keys and Properties are
// shared between attempts, so a handler must not change them.
type Job struct {
	// ID is the broker's message id. It is the same on every delivery.
	ID    string
	Lane  string
	Topic string
	// Attempt counts from 1. Only the job's own failures raise it.
	Attempt int
	// Replay counts how often the job was started afresh after it had ended.
	Replay int
	// Born is when the producer made the message, by the producer's clock.
	Born       time.Time
	Tag        string
	Keys       []string
	Properties map[string]string
	Body       []byte

	// Run ties the job to its engine, which sets it. A Job made by hand has
	// none: it resumes nothing, and its checkpoints and result are dropped.
	Run Run
}

// Run is the engine's side of a running [Job]. Handlers use the job's methods.
type Run interface {
	LastCheckpoint() []byte
	Checkpoint(ctx context.Context, state []byte) error
	Progress(progress Progress)
	Result() io.Writer
}

// Progress is how far a job has come, in units of the handler's choosing.
type Progress struct {
	Done  int64 `json:"done"`
	Total int64 `json:"total"`
}

// Resume decodes the last checkpoint into state, which must be a pointer, and
// reports whether there was one. It panics if the checkpoint does not fit
// state: going on from a wrong place would be worse than failing the attempt.
func (j *Job) Resume(state any) bool {
	if j.Run == nil {
		return false
	}
	saved := j.Run.LastCheckpoint()
	if saved == nil {
		return false
	}
	if err := json.Unmarshal(saved, state); err != nil {
		panic(fmt.Errorf("the job's checkpoint does not fit a %T; resume into the type that was saved: %w", state, err))
	}
	return true
}

// Checkpoint saves state as JSON, so that the job can [Job.Resume] from here
// after a preemption, a retry or a snooze. It returns an error when the job
// should step aside; the handler must return that error.
func (j *Job) Checkpoint(ctx context.Context, state any) error {
	saved, err := json.Marshal(state)
	if err != nil {
		return Fail(fmt.Errorf("a checkpoint must encode as JSON: %w", err))
	}
	if len(saved) > MaxCheckpoint {
		return Fail(fmt.Errorf("the checkpoint has %d bytes and the limit is %d; save a position, not the output", len(saved), MaxCheckpoint))
	}
	if j.Run == nil {
		return context.Cause(ctx)
	}
	return j.Run.Checkpoint(ctx, saved)
}

// Progress reports that done of total units are finished.
func (j *Job) Progress(done, total int64) {
	if j.Run != nil {
		j.Run.Progress(Progress{Done: done, Total: total})
	}
}

// Result returns the writer of the job's output.
func (j *Job) Result() io.Writer {
	if j.Run == nil {
		return io.Discard
	}
	return j.Run.Result()
}
