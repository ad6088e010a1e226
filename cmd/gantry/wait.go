package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/engine"
)

const (
	// longPoll is under the idle limit of common reverse proxies.
	longPoll = 25 * time.Second
	// reconnectPause is the wait between calls to an engine that is away.
	reconnectPause = 200 * time.Millisecond
	// emptyPolls is how many polls a lane must have room for, without the job
	// turning up, before it is given up. They outlast a dead engine's leases.
	emptyPolls = 5
)

// waiter follows jobs of one lane to their end, through restarts of the engine.
type waiter struct {
	api             *client
	lane            string
	output, notices io.Writer
	away            bool
}

func newWaiter(api *client, lane string, command *cobra.Command) *waiter {
	return &waiter{api: api, lane: lane, output: command.OutOrStdout(), notices: command.ErrOrStderr()}
}

// printResults prints the results in order, and goes on past jobs that do not
// succeed. A timeout of 0 is none.
func (w *waiter) printResults(ctx context.Context, ids []string, timeout time.Duration) error {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	var faults []error
	for i, id := range ids {
		job, err := w.awaitEnd(ctx, id)
		if err == nil && job.State == gantry.StateDone {
			err = w.printResult(ctx, job)
		} else if err == nil {
			faults = append(faults, failureOf(job))
		}
		if err == nil {
			continue
		}
		if ctx.Err() != nil {
			err = fmt.Errorf("gave up waiting after %s", timeout)
		}
		faults = append(faults, err)
		for _, left := range ids[i:] {
			faults = append(faults, fmt.Errorf("job %s was sent; 'gantry show %[1]s' says where it stands", printable(left)))
		}
		break
	}
	return errors.Join(faults...)
}

func failureOf(job engine.JobStatus) error {
	if job.Error == "" {
		return fmt.Errorf("job %s is %s", printable(job.ID), job.State)
	}
	return fmt.Errorf("job %s is %s: %s", printable(job.ID), job.State, job.Error)
}

func (w *waiter) awaitEnd(ctx context.Context, id string) (engine.JobStatus, error) {
	if isTerminal(w.notices) {
		fmt.Fprintf(w.notices, "Waiting for job %s.\n", printable(id))
	}
	for empty := 0; empty < emptyPolls; {
		var job engine.JobStatus
		err := w.persist(ctx, func() (err error) {
			job, err = w.api.job(ctx, inLane(id, w.lane), longPoll)
			return err
		})
		switch unknown := failedWith(err, http.StatusNotFound); {
		case unknown && w.laneHasRoom(ctx):
			empty++
		case unknown, err == nil && !job.State.Ended():
			empty = 0 // After a restart, the engine does not know the broker's backlog.
		default:
			return job, err
		}
	}
	return engine.JobStatus{}, errors.New("the engine does not know the job, and its lane has no backlog: " +
		"it was done with no output and then forgotten, or another consumer of the group took it")
}

// laneHasRoom reports whether the engine would have fetched a message that waits.
func (w *waiter) laneHasRoom(ctx context.Context) bool {
	snapshot, err := w.api.status(ctx)
	return err == nil && snapshot.Ready && slices.ContainsFunc(snapshot.Lanes, func(lane engine.LaneStatus) bool {
		return lane.Name == w.lane && lane.Queued == 0 && !lane.Backlog
	})
}

// printResult takes up a broken download where it ended.
func (w *waiter) printResult(ctx context.Context, job engine.JobStatus) error {
	if job.ResultSize == 0 {
		return nil
	}
	output := resultOutput(w.output)
	var printed int64
	err := w.persist(ctx, func() error {
		size, err := w.api.copyResult(ctx, output, inLane(job.ID, w.lane), printed)
		printed += size
		return err
	})
	return errors.Join(err, output.Close())
}

// persist repeats a call for as long as the engine is away.
func (w *waiter) persist(ctx context.Context, try func() error) error {
	for {
		err := try()
		if !isAway(err) || ctx.Err() != nil {
			w.away = false
			return err
		}
		if !w.away {
			w.away = true
			fmt.Fprintf(w.notices, "The engine at %s is away; still waiting.\n", w.api.base.Host)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(reconnectPause):
		}
	}
}
