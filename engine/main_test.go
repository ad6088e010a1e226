package engine_test

import (
	"context"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/gantrytest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// work takes as long as the body says, unless it is cancelled.
func work(ctx context.Context, job *gantry.Job) error {
	length, err := time.ParseDuration(string(job.Body))
	if err != nil {
		return err
	}
	return sleep(ctx, length)
}

func sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// pages is work with a checkpoint every ten seconds.
func pages(ctx context.Context, job *gantry.Job) error {
	length, err := time.ParseDuration(string(job.Body))
	if err != nil {
		return err
	}
	var done time.Duration
	job.Resume(&done)
	for done < length {
		if err := sleep(ctx, 10*time.Second); err != nil {
			return err
		}
		done += 10 * time.Second
		if err := job.Checkpoint(ctx, done); err != nil {
			return err
		}
	}
	return nil
}

func count(events []gantry.Event, kind gantry.EventKind) (n int) {
	for _, event := range events {
		if event.Kind == kind {
			n++
		}
	}
	return n
}

// worked adds up the time that a job has spent in slots.
func worked(job gantrytest.Job) (total time.Duration) {
	for _, event := range job.Events {
		total += event.Took
	}
	return total
}
