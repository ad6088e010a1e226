// Package worker makes handlers from settings: one that calls an HTTP server,
// and one that runs a command.
package worker

import (
	"log/slog"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
)

// New returns the handler that the settings describe, for up to slots jobs at
// once. A nil logger means [slog.Default]. Every error is a [*config.Error].
//
// The handler sets no time limit of its own: the caller ends a run by
// cancelling its context, with a cause such as [gantry.ErrTimeout].
func New(settings config.Worker, slots int, logger *slog.Logger) (gantry.Handler, error) {
	resolved, err := config.Config{Worker: settings, Slots: slots}.Resolve()
	if err != nil {
		return nil, err
	}
	if logger == nil {
		logger = slog.Default()
	}
	switch settings = resolved.Worker; {
	case settings.HTTP != nil:
		return newHTTPWorker(*settings.HTTP, resolved.Slots, logger)
	case len(settings.Command) > 0:
		return newCommandWorker(settings.Command, logger)
	default:
		return nil, settingError("worker", "nothing is set to do the jobs", "set worker.http or worker.command, or in Go give the engine a handler")
	}
}

func settingError(path, cause, fix string) error {
	return &config.Error{Problems: []config.Problem{{Path: path, Cause: cause, Fix: fix}}}
}
