// Package worker makes handlers from settings: one that calls an HTTP server,
// one that runs a command, and one that sends the message on to another topic.
// It also delivers the ends of jobs.
package worker

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"path/filepath"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
)

// Options are the parts of a worker that are not settings.
type Options struct {
	// Send is a [broker.Broker]'s Send. Publishing and delivery to a topic need it.
	Send func(context.Context, broker.Message) (string, error)
	// CountPages is needed for slices, unless messages give their number of pages.
	CountPages PageCounter
	// Observe is told of each request, command and delivery beforehand. If it
	// returns an error, that is not made, and the handler's error wraps it.
	Observe func(Action) error
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// PageCounter counts the pages of a PDF, as package worker/pdfpages does. Its
// error dead-letters the job.
type PageCounter func(ctx context.Context, file io.ReaderAt, size int64) (int, error)

// Keeper is a handler that keeps files of jobs between their runs.
type Keeper interface {
	// Forget removes those of jobs that have ended. It does not wait.
	Forget(ids []string)
	// Close ends the downloads. Finished ones stay for the next engine.
	Close() error
}

// New returns the handler that the settings describe. Every error is a [*config.Error].
// With worker.batch, it is a [gantry.BatchHandler].
//
// The handler sets no time limit of its own: the caller ends a run by
// cancelling its context, with a cause such as [gantry.ErrTimeout].
func New(settings config.Config, options Options) (gantry.Handler, error) {
	settings, err := settings.Resolve()
	if err != nil {
		return nil, err
	}
	options.Logger = cmp.Or(options.Logger, slog.Default())
	described := settings.Worker
	switch {
	case described.Publish != nil:
		return newPublishWorker(*described.Publish, settings.Lanes, options.Send)
	case described.Take != nil:
		return nil, settingError("worker.take", "workers come for these jobs, so there is no call to make", "run the engine, and take them at /v1/leases")
	case !described.Described():
		return nil, settingError("worker", "nothing is set to do the jobs",
			"set worker.http, worker.command, worker.publish, worker.take or worker.preset, or in Go give the engine a handler")
	}

	p, err := newPipeline(settings, options)
	if err != nil {
		return nil, err
	}
	probes := map[string]*idleWatch{}
	for _, target := range described.TargetNames() {
		if described.HTTP == nil {
			if p.steps[target], err = newCommand(settings, target, options); err != nil {
				return nil, err
			}
			continue
		}
		step := newHTTPWorker(described, target, newCaller(settings, options), options.Logger)
		p.steps[target], probes[target] = step, newIdleWatch(described.HTTP.Idle, target, step, options.Logger)
	}
	if described.HTTP == nil {
		return p, nil
	}
	if described.Batch != nil {
		return newBatchWorker(settings, remotePipeline{p, probes})
	}
	return remotePipeline{p, probes}, nil
}

// remotePipeline is a [gantry.Remote].
type remotePipeline struct {
	*pipeline
	probes map[string]*idleWatch
}

func (p remotePipeline) Idle(ctx context.Context, target string) bool {
	idle, _ := p.Probe(ctx, target)
	return idle
}

func (p remotePipeline) Probe(ctx context.Context, target string) (idle, working bool) {
	return p.probes[target].look(ctx)
}

// spoolDir is in the data folder, since the system's temporary one is often memory.
func spoolDir(settings config.Config) string { return filepath.Join(settings.DataDir, "spool") }

func settingError(path, cause, fix string) error {
	return &config.Error{Problems: []config.Problem{{Path: path, Cause: cause, Fix: fix}}}
}

// checked takes the result of parsing a setting that [config.Config.Resolve] has accepted.
func checked[T any](parsed T, err error) T {
	if err != nil {
		panic(err)
	}
	return parsed
}
