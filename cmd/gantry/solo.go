package main

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/steer"
)

// soloRun is the engine's side of a job that runs once, and is never preempted.
type soloRun struct {
	timeout time.Duration
	timer   *time.Timer
	result  io.Writer
	size    int64
	// parts holds where each slice's output ends.
	parts []int64
}

var _ steer.Run = (*soloRun)(nil)

func startSoloRun(parent context.Context, timeout time.Duration, result io.Writer) (ctx context.Context, run *soloRun, stop func()) {
	ctx, cancel := context.WithCancelCause(parent)
	run = &soloRun{timeout: timeout, result: result, timer: time.AfterFunc(timeout, func() { cancel(gantry.ErrTimeout) })}
	return ctx, run, func() {
		run.timer.Stop()
		cancel(nil)
	}
}

func (r *soloRun) Checkpoint(ctx context.Context, _ []byte) error {
	r.parts = append(r.parts, r.size)
	return context.Cause(ctx)
}

func (r *soloRun) Write(data []byte) (int, error) {
	if r.size+int64(len(data)) > gantry.MaxResult {
		return 0, gantry.Fail(errors.New("the result is over " + sizeText(gantry.MaxResult) + "; have the worker store it elsewhere and return its address"))
	}
	written, err := r.result.Write(data)
	r.size += int64(written)
	return written, err
}

func (r *soloRun) Result() io.Writer                 { return r }
func (r *soloRun) RestartTimeout()                   { r.timer.Reset(r.timeout) }
func (*soloRun) StepAside(ctx context.Context) error { return context.Cause(ctx) }
func (*soloRun) LastCheckpoint() []byte              { return nil }
func (*soloRun) Progress(gantry.Progress)            {}
func (*soloRun) Keep([]byte, bool)                   {}
func (*soloRun) AwaitThaw(context.Context)           {}
func (*soloRun) Freezes(steer.Process)               {}
