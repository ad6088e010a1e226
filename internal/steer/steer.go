// Package steer is what the engine and its built-in workers say to each other,
// beyond what any handler may.
package steer

import (
	"context"
	"io"

	"github.com/gantry/gantry"
)

// Run is the engine's side of a running job.
type Run interface {
	// Keep is a checkpoint at which the job does not step aside. With attached,
	// the worker is computing a task of the job: the slot closes if the run ends
	// so, and the job may go on in that slot, after a restart too.
	Keep(state []byte, attached bool)
	// StepAside returns an error if the job should step aside, and saves nothing.
	StepAside(ctx context.Context) error
	// RestartTimeout gives the job its whole worker.timeout again.
	RestartTimeout()
	// AwaitThaw returns once the job is not frozen, or ctx has ended.
	AwaitThaw(ctx context.Context)
	// Freezes names the process to stop while the job is frozen, or nil for none.
	Freezes(process Process)
}

// Process can be stopped and continued. Neither call may wait.
type Process interface {
	Freeze()
	Thaw()
}

// Of returns a job's run. One that no engine made is never steered.
func Of(job *gantry.Job) Run {
	if run, ok := job.Run.(Run); ok {
		return run
	}
	return unsteered{}
}

type unsteered struct{}

func (unsteered) Keep([]byte, bool)                   {}
func (unsteered) StepAside(ctx context.Context) error { return context.Cause(ctx) }
func (unsteered) RestartTimeout()                     {}
func (unsteered) AwaitThaw(context.Context)           {}
func (unsteered) Freezes(Process)                     {}

// Prober is a [gantry.Remote] that can tell a worker that says it is working
// from one that says nothing.
type Prober interface {
	Probe(ctx context.Context, target string) (idle, working bool)
}

// End is how a job ended, for delivery.
type End struct {
	Job   gantry.Job
	State gantry.State
	Error string
	// Result is nil unless the job is done.
	Result *io.SectionReader
	// Parts holds where each slice's output ends in Result.
	Parts []int64
}
