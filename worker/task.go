package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
)

const (
	// maxCallAnswer bounds what is kept in the checkpoint.
	maxCallAnswer = 256 << 10
	// A task is polled at a twentieth of its age, so a worker waits for at most that share of its time.
	pollShare    = 20
	shortestPoll = 5 * time.Millisecond
	// pollTimeout keeps one lost poll from using up worker.timeout. It allows for long polling.
	pollTimeout = 2 * time.Minute
)

// beginTask notes the answer that the next steps refer to, if they can.
func (w *httpWorker) beginTask(piece *work, reply *reply, pending bool) error {
	if pending && w.poll == nil {
		return errors.New("worker.http.poll is not set; set it, or call a route that answers when the work is done")
	}
	answer, _, err := reply.Head()
	if err != nil || len(answer) > maxCallAnswer {
		return cmp.Or(err, errors.New("its answer is over 256 KiB, too large to be kept as response.call"))
	}
	piece.scope.SetCall(answer)
	if _, err := cmp.Or(w.poll, w.fetch).render(piece.scope, aboutJob(piece.job, ""), nil, false); err != nil {
		return err
	}
	piece.at.Call, piece.at.Target = answer, w.target
	return nil
}

// follow watches the job's task to its end, and keeps its result.
func (w *httpWorker) follow(ctx context.Context, piece *work) error {
	watch := taskWatch{httpWorker: w, piece: piece, began: time.Now()}
	defer watch.drop()
	for {
		if w.poll != nil {
			piece.keep(true)
			if err := watch.await(ctx); err != nil {
				return err
			}
		}
		// Durably, since the next engine must not take another job's closed slot for this one's.
		piece.keep(false)
		if w.fetch == nil {
			return w.keepResult(piece, watch.last)
		}
		if pending, err := watch.fetchResult(ctx); !pending {
			return err
		}
	}
}

// taskWatch is one run's view of a task.
type taskWatch struct {
	*httpWorker
	piece *work
	began time.Time
	last  *reply
	// wait is what the worker has asked for.
	wait time.Duration
}

func (t *taskWatch) drop() {
	if t.last != nil {
		t.last.close()
		t.last = nil
	}
}

// ask makes a step's request. An error means that there was no answer.
func (t *taskWatch) ask(ctx context.Context, step *request) (judged judgement, err error) {
	t.drop()
	out, err := step.render(t.piece.scope, aboutJob(t.piece.job, ""), nil, false)
	if err != nil {
		return judgement{verdict: config.Fail, reason: err}, nil //nolint:nilerr // That is the verdict.
	}
	if t.last, err = t.exchange(ctx, out); err != nil {
		return judged, err
	}
	judged = step.judge(t.last)
	t.wait = judged.wait
	if status := t.last.Status; judged.byStatus && (status == http.StatusNotFound || status == http.StatusGone) {
		judged = judgement{verdict: config.Again, reason: fmt.Errorf("the worker has lost the task: %w", step.answered(t.last))}
		// The answer may be a proxy's, so a worker that can be asked has the last word.
		if t.probed && step == t.poll {
			judged.verdict = config.Unknown
		}
	}
	return judged, nil
}

// await returns nil once the task is done. It goes on through answers that say
// nothing about the task, since that may still be running.
func (t *taskWatch) await(ctx context.Context) error {
	var (
		unwell error
		warned bool
	)
	for t.pause(ctx, unwell != nil) {
		once, cancel := context.WithTimeout(ctx, pollTimeout)
		judged, err := t.ask(once, t.poll)
		cancel()
		switch {
		case ctx.Err() != nil && err != nil:
		case errors.Is(err, errConnectionRefused):
			t.piece.keep(false) // Its process is gone. The task is asked about again when it is back.
			return t.unreached(ctx, err)
		case err != nil:
			unwell = fmt.Errorf("cannot poll the worker at %s: %w", t.poll.url.Origin(), err)
		case judged.verdict == config.Pending:
			unwell = nil
		case judged.byStatus && judged.verdict == config.Done && judged.unreadable:
			unwell = fmt.Errorf("%w, and not with the JSON that its rules read", judged.reason)
		case judged.byStatus && judged.verdict != config.Done && judged.verdict != config.Fail:
			unwell = judged.reason
		case judged.byStatus && judged.verdict == config.Fail && (t.probed || t.last.Status == http.StatusBadRequest):
			return judged.outcome() // It may be the poll that is refused, so the task stays attached and the slot closes.
		case judged.verdict == config.Done:
			if head, whole, _ := t.last.Head(); whole {
				t.piece.scope.SetPoll(head)
			}
			return nil
		default:
			return t.giveUp(judged)
		}
		if unwell != nil && !warned {
			warned = true
			t.logger.Warn("a poll says nothing about its task; polling on until worker.timeout", "job", t.piece.job.ID, "error", unwell)
		}
	}
	if unwell != nil && timedOut(ctx) {
		return gantry.Busy(unwell) // The slot closes all the same, since the task is attached.
	}
	return t.lost(ctx, nil)
}

// pause waits until the next poll is due, and reports whether ctx still lasts.
func (t *taskWatch) pause(ctx context.Context, unwell bool) bool {
	wait := max(min(max(time.Since(t.began)/pollShare, shortestPoll), t.pollEvery), t.wait)
	if unwell {
		wait = max(wait, t.pollEvery)
	}
	select {
	case <-time.After(wait):
		return true
	case <-ctx.Done():
		return false
	}
}

// giveUp forgets a task that is over without a result, so that another run begins a new one.
func (t *taskWatch) giveUp(judged judgement) error {
	t.piece.at.Call = nil
	t.piece.keep(false)
	return judged.outcome()
}

// fetchResult keeps the task through failures that leave it at the worker.
func (t *taskWatch) fetchResult(ctx context.Context) (pending bool, err error) {
	judged, err := t.ask(ctx, t.fetch)
	switch {
	case isLost(err):
		return false, fmt.Errorf("the result from %s broke off: %w", t.fetch.url.Origin(), err)
	case err != nil:
		return false, t.unreached(ctx, err)
	case judged.verdict == config.Done:
		return false, t.keepResult(t.piece, t.last)
	case judged.verdict == config.Pending && t.poll != nil:
		return true, nil
	case judged.verdict == config.Pending:
		return false, gantry.Unknown(fmt.Errorf("%w, so it has not finished; set worker.http.poll", judged.reason))
	case judged.byStatus && judged.verdict != config.Fail:
		judged.verdict = config.Busy // The work is done, so a 500 or a 504 says nothing against the job.
		return false, judged.outcome()
	default:
		return false, t.giveUp(judged)
	}
}
