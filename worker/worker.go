// Package worker makes handlers from settings: one that calls an HTTP server,
// one that runs a command, and one that sends the message on to another topic.
package worker

import (
	"context"
	"log/slog"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
)

// New returns the handler that the settings describe. Only the publish worker
// needs sender, which is a [broker.Broker]'s Send. A nil logger means
// [slog.Default]. Every error is a [*config.Error].
//
// The handler sets no time limit of its own: the caller ends a run by
// cancelling its context, with a cause such as [gantry.ErrTimeout].
func New(settings config.Config, sender func(context.Context, broker.Message) (string, error), logger *slog.Logger) (gantry.Handler, error) {
	settings, err := settings.Resolve()
	if err != nil {
		return nil, err
	}
	if logger == nil {
		logger = slog.Default()
	}
	switch described := settings.Worker; {
	case described.HTTP != nil:
		return newHTTPWorker(*described.HTTP, settings.Slots, logger)
	case len(described.Command) > 0:
		return newCommandWorker(described.Command, logger)
	case described.Publish != nil:
		return newPublishWorker(*described.Publish, settings.Lanes, sender)
	default:
		return nil, settingError("worker", "nothing is set to do the jobs",
			"set worker.http, worker.command or worker.publish, or in Go give the engine a handler")
	}
}

func settingError(path, cause, fix string) error {
	return &config.Error{Problems: []config.Problem{{Path: path, Cause: cause, Fix: fix}}}
}
