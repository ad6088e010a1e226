package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/engine"
)

const (
	// longPoll is under the idle limit of common reverse proxies.
	longPoll = 25 * time.Second
	// reconnectPause is the wait between calls to an engine that is away.
	reconnectPause = 200 * time.Millisecond
	// barPoll is how often a progress bar gets news.
	barPoll = 500 * time.Millisecond
	// emptyTime is how long a lane must have room, without the job turning up,
	// before it is given up. It outlasts a dead engine's leases.
	emptyTime = 5 * longPoll
)

// waiter follows jobs of one lane to their end, through restarts of the engine.
type waiter struct {
	api  *client
	lane string
	// The results go through bar.
	bar        *progress
	notices    io.Writer
	json, away bool
}

// endedJob is a line of --json.
type endedJob struct {
	engine.JobStatus
	resultJSON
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
		label := ""
		if len(ids) > 1 {
			label = fmt.Sprintf(" %d of %d", i+1, len(ids))
		}
		job, err := w.awaitEnd(ctx, id, "Job"+label+": ")
		if err == nil {
			if job.State != gantry.StateDone {
				faults = append(faults, failureOf(job))
			}
			err = w.printEnd(ctx, job)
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

func (w *waiter) awaitEnd(ctx context.Context, id, label string) (engine.JobStatus, error) {
	poll := longPoll
	if w.bar.enabled() {
		poll = barPoll
	} else if isTerminal(w.notices) {
		fmt.Fprintf(w.notices, "Waiting for job %s.\n", printable(id))
	}
	for empty := time.Duration(0); empty < emptyTime; {
		var job engine.JobStatus
		err := w.persist(ctx, func() (err error) {
			job, err = w.api.job(ctx, inLane(id, w.lane), poll)
			return err
		})
		unknown := failedWith(err, http.StatusNotFound)
		if unknown {
			w.bar.show(label+"at the broker", 0, 0)
		} else if err == nil && !job.State.Ended() {
			w.bar.show(label+standing(&job), int(job.Progress.Done), int(job.Progress.Total))
		}
		switch {
		case unknown && w.laneHasRoom(ctx):
			empty += poll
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

func (w *waiter) printEnd(ctx context.Context, job engine.JobStatus) error {
	if !w.json {
		output := resultOutput(w.bar)
		return errors.Join(w.download(ctx, job, output), output.Close())
	}
	var result heldResult
	if err := w.download(ctx, job, &result); err != nil {
		return err
	}
	return printJSONLine(w.bar, endedJob{job, result.inJSON()})
}

// download takes up a broken one where it ended.
func (w *waiter) download(ctx context.Context, job engine.JobStatus, into io.Writer) error {
	if job.State != gantry.StateDone || job.ResultSize == 0 {
		return nil
	}
	var copied int64
	return w.persist(ctx, func() error {
		size, err := w.api.copyResult(ctx, into, inLane(job.ID, w.lane), copied)
		copied += size
		return err
	})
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
			w.bar.clear()
			fmt.Fprintf(w.notices, "The engine at %s is away; still waiting.\n", w.api.base.Host)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(reconnectPause):
		}
	}
}
