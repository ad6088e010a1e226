package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/rocketmq"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/steer"
	"github.com/gantry/gantry/worker"
	"github.com/gantry/gantry/worker/pdfpages"
)

// What stands in for a file that is not downloaded, and for a result that is not made.
const (
	placeholderName   = "placeholder.pdf"
	placeholderFile   = "%PDF-1.7 (placeholder)"
	placeholderPages  = 100
	placeholderResult = "(the result)"
)

// errHeld stops a step that is only to be shown.
var errHeld = errors.New("the step is only shown")

// trial takes one job through the worker, without an engine. The data folder
// of its settings is a temporary one.
type trial struct {
	settings config.Config
	job      gantry.Job
	deliver  bool
	shown    *transcript
}

// rehearse shows the steps that need no answer, and takes none.
func (t *trial) rehearse(ctx context.Context) error {
	settings, options := t.settings, t.options(false)
	if input := settings.Worker.Input; input != nil && input.URL != "" {
		if _, err := t.handle(ctx, settings, options, io.Discard); !errors.Is(err, errHeld) {
			return failureOfTrial(err)
		}
		if err := os.WriteFile(filepath.Join(settings.DataDir, placeholderName), []byte(placeholderFile), 0o600); err != nil {
			return err
		}
		settings.Worker.Input = &config.Input{Root: settings.DataDir, Path: placeholderName, Name: input.Name}
		options.CountPages = func(context.Context, io.ReaderAt, int64) (int, error) { return placeholderPages, nil }
		t.shown.note("Below, a placeholder of %d pages stands for that file.", placeholderPages)
	}
	if _, err := t.handle(ctx, settings, options, io.Discard); !errors.Is(err, errHeld) {
		return failureOfTrial(err)
	}
	if http := settings.Worker.HTTP; http != nil && (http.Poll != nil || http.Fetch != nil) {
		t.shown.note("The steps that follow the call depend on its answer.")
	}
	if batch := settings.Worker.Batch; batch != nil {
		t.shown.note("That is a batch of one; an engine sends up to %d jobs in a request.", batch.Size)
	}
	result := io.NewSectionReader(strings.NewReader(placeholderResult), 0, int64(len(placeholderResult)))
	if err := t.report(ctx, &steer.End{Job: t.job, State: gantry.StateDone, Result: result}); err != nil {
		return err
	}
	t.shown.note("Nothing was sent or run; --call runs the job.")
	return nil
}

// perform runs the job once, and prints its result.
func (t *trial) perform(ctx context.Context, stdout io.Writer) error {
	file, err := os.Create(filepath.Join(t.settings.DataDir, "result"))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // It is removed next.
	run, err := t.handle(ctx, t.settings, t.options(true), file)
	switch outcome, _ := gantry.OutcomeOf(err); {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("interrupted: %w", err)
	case outcome == gantry.OutcomeFail:
		return errors.Join(failureOfTrial(err), t.report(ctx, &steer.End{Job: t.job, State: gantry.StateDead, Error: err.Error()}))
	case err != nil:
		return failureOfTrial(err)
	}

	output := resultOutput(stdout)
	_, err = io.Copy(output, io.NewSectionReader(file, 0, run.size))
	if err = errors.Join(err, output.Close()); err != nil {
		return fmt.Errorf("cannot print the result: %w", err)
	}
	t.shown.note("The outcome is done, with a result of %s.", sizeText(run.size))
	return t.report(ctx, &steer.End{Job: t.job, State: gantry.StateDone, Result: io.NewSectionReader(file, 0, run.size), Parts: run.parts})
}

func (t *trial) handle(ctx context.Context, settings config.Config, options worker.Options, result io.Writer) (*soloRun, error) {
	handler, err := worker.New(settings, options)
	if err != nil {
		return nil, err
	}
	if keeper, ok := handler.(worker.Keeper); ok {
		defer func() { _ = keeper.Close() }() // Its files go with the folder.
	}
	ctx, run, stop := startSoloRun(ctx, settings.Worker.Timeout, result)
	defer stop()
	job := t.job
	job.Run = run
	return run, handler.Handle(ctx, &job)
}

// report shows the delivery of the job's end, and makes it if that was asked for.
func (t *trial) report(ctx context.Context, end *steer.End) error {
	if !t.settings.Worker.Delivers(end.State) {
		if t.settings.Worker.Deliver != nil {
			t.shown.note("worker.deliver.on lacks %s, so nothing is delivered.", end.State)
		}
		return nil
	}
	delivery, err := worker.NewDelivery(t.settings, t.options(t.deliver))
	if err != nil {
		return err
	}
	switch err := delivery.Deliver(ctx, end); {
	case errors.Is(err, errHeld):
		t.shown.note("That was not delivered; --call with --deliver does it.")
	case err != nil:
		return fmt.Errorf("the delivery failed: %w", err)
	default:
		t.shown.note("Delivered.")
	}
	return nil
}

// options has each step shown, and taken only if it is for real.
func (t *trial) options(forReal bool) worker.Options {
	return worker.Options{
		CountPages: pdfpages.Count,
		Logger:     warningsTo(func(text string) { t.shown.note("Warning: %s", text) }),
		Observe: func(action worker.Action) error {
			if t.shown.action(action); !forReal {
				return errHeld
			}
			return nil
		},
		Send: func(ctx context.Context, message broker.Message) (string, error) {
			// A delivery has been shown already.
			if t.settings.Worker.Publish != nil && !t.shown.published {
				t.shown.message(message)
			}
			if !forReal {
				return "", errHeld
			}
			return t.send(ctx, message)
		},
	}
}

func (t *trial) send(ctx context.Context, message broker.Message) (string, error) {
	if t.settings.Broker == nil {
		t.shown.note("The embedded broker is in the engine's data folder, which is left alone, so the message is only validated.")
		return message.ID, message.Validate()
	}
	client, err := rocketmq.New(*t.settings.Broker, quiet)
	if err != nil {
		return "", err
	}
	defer func() { _ = client.Close() }() // The send has its answer.
	return client.Send(ctx, message)
}

var consequences = map[gantry.Outcome]string{
	gantry.OutcomeFail:    "dead-letter the job",
	gantry.OutcomeRetry:   "spend an attempt, and try again",
	gantry.OutcomeSnooze:  "try again",
	gantry.OutcomeBusy:    "wait for the worker, and spend no attempt",
	gantry.OutcomeUnknown: "close the slot, since the worker may still be computing",
}

func failureOfTrial(err error) error {
	if _, ofSettings := errors.AsType[*config.Error](err); ofSettings || err == nil {
		return err
	}
	outcome, _ := gantry.OutcomeOf(err)
	return fmt.Errorf("the outcome is %s, so an engine would %s: %w", outcome, consequences[outcome], err)
}
