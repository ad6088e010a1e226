package actors

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/tracecontext"
	"github.com/gantry/gantry/messages"
)

// ErrLeaseOver answers every call about a lease that is no longer held. The call changes nothing.
var ErrLeaseOver = errors.New("the lease is over: it was finished, has lapsed, or is of an earlier engine; drop the job, and take another")

// ErrResultCut means that a result was not kept, and that its lease stays.
var ErrResultCut = errors.New("the result did not arrive whole; send it again")

var errLapsed = errors.New("the worker neither extended nor finished its lease in time, and may still be computing")

// Lease is a job that a worker has taken. It holds a slot until it is finished or lapses.
// Its methods, and its job's, may be called from any goroutine.
type Lease struct {
	// ID is new each time that a job is taken.
	ID string
	// Job has checkpoints, progress and a result, as in a handler.
	Job *gantry.Job

	run    *run
	remote bool
	ctx    context.Context //nolint:containedctx // It is the lease's lifetime.

	mu       sync.Mutex
	over     bool
	duration time.Duration
	expires  time.Time
	timer    *time.Timer

	// answering is held while output is added as a whole, and guards saved.
	answering sync.Mutex
	saved     map[[sha256.Size]byte]bool
}

// begin reports false if the engine's stop has come first.
func (l *Lease) begin(duration time.Duration) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.over {
		return false
	}
	l.ID, l.duration, l.expires = rand.Text(), duration, time.Now().Add(duration)
	l.ctx = tracecontext.Continue(l.run.startSpan(), l.Job.Properties)
	l.timer = time.AfterFunc(duration, l.lapse)
	l.run.startClock()
	l.run.parser.group.lending.file(l.ID, l)
	return true
}

// Context ends when the lease does, and when the job is cancelled. [context.Cause] tells why.
func (l *Lease) Context() context.Context { return l.ctx }

// Expires returns when the lease lapses unless it is extended.
func (l *Lease) Expires() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.expires
}

// Extend makes the lease last this long from now, or with 0 as long as it was first given.
func (l *Lease) Extend(duration time.Duration) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if duration < 0 {
		return fmt.Errorf("a lease cannot last %v; to give the job back, finish it with gantry.ErrPreempted", duration)
	}
	if l.over || !l.timer.Stop() {
		return ErrLeaseOver
	}
	duration = cmp.Or(duration, l.duration)
	l.expires = time.Now().Add(duration)
	l.timer.Reset(duration)
	return nil
}

// Interruption returns why the job should step aside if it can, or nil. A
// checkpoint says the same, and counts on it.
func (l *Lease) Interruption() error {
	if l.run.ctx.Err() != nil {
		return context.Cause(&l.run.ctx)
	}
	return l.run.ask(&messages.AtCheckpoint{Peek: true})
}

// Save adds output and makes a checkpoint, unless the lease has saved just these
// before. It returns what [gantry.Job.Checkpoint] does.
func (l *Lease) Save(ctx context.Context, state json.RawMessage, output []byte) error {
	l.answering.Lock()
	defer l.answering.Unlock()
	digest := sha256.Sum256(fmt.Appendf(nil, "%d:%s%s", len(state), state, output))
	if l.saved[digest] {
		return l.Interruption()
	}
	// A job without a run only checks the state. One that is refused must leave no output behind.
	if err := new(gantry.Job).Checkpoint(context.WithoutCancel(ctx), state); err != nil {
		return err
	}
	if _, err := l.Job.Result().Write(output); errors.Is(err, ErrResultTooLarge) {
		return cmp.Or(l.Finish(err), err)
	} else if err != nil {
		return err
	}
	if l.saved == nil {
		l.saved = map[[sha256.Size]byte]bool{}
	}
	l.saved[digest] = true
	return l.Job.Checkpoint(ctx, state)
}

// Complete adds the rest of the output and finishes the job as done. If that cannot be
// read, the output goes back to the last checkpoint, and the lease stays.
func (l *Lease) Complete(rest io.Reader) error {
	l.answering.Lock()
	defer l.answering.Unlock()
	_, err := io.Copy(l.Job.Result(), rest)
	if err != nil && l.run.writable() == nil {
		l.run.rewind()
		return fmt.Errorf("%w: %w", ErrResultCut, err)
	}
	return cmp.Or(l.Finish(nil), err)
}

// Finish ends the lease with what a handler would return. [gantry.ErrPreempted]
// gives the job back to the head of its lane, at no cost.
func (l *Lease) Finish(outcome error) error {
	if errors.Is(outcome, gantry.ErrPreempted) || errors.Is(outcome, gantry.ErrStopping) {
		l.run.yield()
	}
	return l.end(outcome)
}

func (l *Lease) lapse() { _ = l.end(gantry.Unknown(errLapsed)) }

// cutOff ends a lease whose worker cannot be waited for.
func (l *Lease) cutOff(cause error) {
	if l.remote || errors.Is(cause, gantry.ErrTimeout) {
		cause = gantry.Unknown(cause)
	}
	_ = l.end(cause)
}

func (l *Lease) end(outcome error) error {
	l.mu.Lock()
	wasOver := l.over
	if l.over = true; l.timer != nil {
		l.timer.Stop()
	}
	l.mu.Unlock()
	if wasOver {
		return ErrLeaseOver
	}
	l.run.parser.group.lending.file(l.ID, nil)
	l.run.conclude(ErrLeaseOver, func(returned *messages.Returned) { l.run.interpret(outcome, returned) })
	return nil
}
