package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
)

// The lanes of an engine with default settings.
const (
	urgentLane = "urgent"
	bulkLane   = "bulk"
)

// runDemo runs the PDFs in folder, or samples if it is "", and tells out about it.
// A test on a fake clock has no page, since a socket would hold that clock up.
func runDemo(ctx context.Context, folder string, page *page, out io.Writer) (err error) {
	scratch, err := os.MkdirTemp("", "gantry-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	cast, err := newPlan(folder, filepath.Join(scratch, "samples"))
	if err != nil {
		return err
	}
	textFolder, err := os.MkdirTemp("", "gantry-text-")
	if err != nil {
		return err
	}

	d := &demo{plan: cast, account: newAccount(out), failed: make(chan error, 1)}
	d.extractor = &extractor{folder: textFolder, pace: cast.pace(), onPage: d.onPage}
	quiet := slog.New(slog.DiscardHandler)
	d.engine, err = engine.New(config.Config{DataDir: filepath.Join(scratch, "broker")}, engine.Options{Handler: d, Logger: quiet})
	if err != nil {
		return err
	}
	if page != nil {
		if err := page.open(ctx, d.engine, quiet, out); err != nil {
			return err
		}
		defer page.listener.Close(ctx)
	}
	stop := func() error { return d.engine.Stop(context.WithoutCancel(ctx)) }

	fmt.Fprintf(out, "Extracting the text of %d PDFs (%d pages), one file at a time, on the embedded broker.\n", len(cast.bulk)+1, cast.pages())
	fmt.Fprintf(out, "Each page is slowed to %s, to stand in for a slow parser.\n%s\n\n", cast.pace(), cast.note)
	if err = d.run(ctx); err == nil {
		d.account.summarize()
	} else {
		err = errors.Join(err, stop()) // first, since the running job still reports
	}
	fmt.Fprintln(out, "The text is in", textFolder)
	if page != nil && err == nil {
		page.linger(ctx, out)
	}
	return errors.Join(err, stop())
}

// demo submits the plan's files on cue, and has the account follow the extractor.
type demo struct {
	plan      plan
	account   *account
	extractor *extractor
	engine    *engine.Engine

	urgentOnce sync.Once
	failed     chan error
}

func (d *demo) run(ctx context.Context) error {
	left, allEnded := len(d.plan.bulk)+1, make(chan struct{})
	d.engine.Subscribe(func(event gantry.Event) {
		if event.Kind == gantry.JobDone || event.Kind == gantry.JobDead {
			if left--; left == 0 {
				close(allEnded)
			}
		}
	})
	if err := d.engine.Start(ctx); err != nil {
		return err
	}

	for _, bulk := range d.plan.bulk {
		if err := d.submit(ctx, bulkLane, bulk); err != nil {
			return err
		}
	}
	select {
	case <-allEnded:
		return nil
	case err := <-d.failed:
		return err
	case err := <-d.engine.Failed():
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Handle runs the extractor. The account hears of each run here, since the
// engine's events could reach it after the pages of the next one.
func (d *demo) Handle(ctx context.Context, job *gantry.Job) error {
	d.account.noteStart(string(job.Body))
	err := d.extractor.Handle(ctx, job)
	d.account.noteEnd(string(job.Body), err)
	if !errors.Is(err, gantry.ErrStopping) {
		d.submitUrgent(ctx) // in case the first file broke before its cue
	}
	return err
}

func (d *demo) onPage(ctx context.Context, job *gantry.Job, page int) {
	d.account.notePage(string(job.Body), page)
	if page == d.plan.cue() {
		d.submitUrgent(ctx)
	}
}

func (d *demo) submitUrgent(ctx context.Context) {
	d.urgentOnce.Do(func() {
		if err := d.submit(ctx, urgentLane, d.plan.urgent); err != nil {
			d.failed <- err
		}
	})
}

func (d *demo) submit(ctx context.Context, lane string, pdf file) error {
	d.account.noteArrival(lane, pdf)
	if _, err := d.engine.Submit(ctx, lane, engine.Submission{Body: []byte(pdf.path)}); err != nil {
		return fmt.Errorf("submit %s: %w", pdf.name(), err)
	}
	return nil
}
