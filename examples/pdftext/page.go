package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"

	"github.com/gantry/gantry/dashboard"
	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/server"
)

// page is the demo's dashboard, on a free port.
type page struct {
	// stay keeps it up after the last job.
	stay     bool
	listener *server.Listener
}

func (p *page) open(ctx context.Context, e *engine.Engine, logger *slog.Logger, out io.Writer) (err error) {
	if p.listener, err = server.Listen(ctx, "127.0.0.1:0", server.New(e, logger, dashboard.Additions()...), logger); err == nil {
		fmt.Fprintln(out, "Watch the dashboard at", p.listener.URL())
	}
	return err
}

func (p *page) linger(ctx context.Context, out io.Writer) {
	if p.stay {
		fmt.Fprintf(out, "The dashboard stays at %s until you press Ctrl-C.\n", p.listener.URL())
		<-ctx.Done()
	}
}
