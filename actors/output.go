package actors

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/lifecycle"
	"github.com/gantry/gantry/ledger"
	"github.com/gantry/gantry/messages"
)

const (
	// chunkSize is the most output that a run holds in memory.
	chunkSize    = 1 << 20
	outputRepeat = 500 * time.Millisecond
)

// ErrResultTooLarge dead-letters a job.
var ErrResultTooLarge = fmt.Errorf("the result is over the limit of %d MiB; store it elsewhere and return its address", gantry.MaxResult>>20)

func (r *run) LastCheckpoint() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.resume.Checkpoint
}

func (r *run) Progress(progress gantry.Progress) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tempo.progressed(r.progress, progress)
	r.progress = progress
}

func (r *run) currentProgress() gantry.Progress {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.progress
}

func (r *run) Result() io.Writer { return resultWriter{r} }

func (r *run) Checkpoint(ctx context.Context, state []byte) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	if err := r.writable(); err != nil {
		return err
	}
	// If the ledger cannot take the checkpoint, the job steps aside with it in memory.
	unsaved := r.save(state, ledger.Task{})

	r.mu.Lock()
	reached := r.resume.OutputSize + r.progress.Done
	advanced := reached > r.reached
	r.reached = reached
	r.tempo.checkpointed(r.started)
	r.mu.Unlock()
	return r.stepAside(ctx, unsaved, advanced)
}

// Keep ignores a ledger that cannot be written: the task must be watched all the
// same, and the supervisor keeps the checkpoint for its next commit.
func (r *run) Keep(state []byte, attached bool) {
	r.writing.Lock()
	defer r.writing.Unlock()
	_ = r.save(state, ledger.Task{Exists: true, Target: r.target, Watched: attached})
}

func (r *run) save(state []byte, task ledger.Task) error {
	chunk := r.takePending()
	r.mu.Lock()
	r.resume, r.attached = messages.Resume{Checkpoint: state, OutputSize: r.pending.Start}, task.Watched
	r.mu.Unlock()
	return r.persist(lifecycle.Persist{Output: chunk, Checkpoint: state, Progress: r.currentProgress(), Task: task})
}

func (r *run) StepAside(ctx context.Context) error { return r.stepAside(ctx, nil, false) }

// stepAside asks the parser, unless there is a reason already.
func (r *run) stepAside(ctx context.Context, reason error, advanced bool) error {
	if r.ctx.Err() != nil {
		return context.Cause(&r.ctx)
	}
	if reason == nil {
		reason = r.ask(&messages.AtCheckpoint{Advanced: advanced})
	}
	if reason == nil {
		return context.Cause(ctx)
	}
	r.yield()
	return reason
}

func (r *run) ask(question *messages.AtCheckpoint) error {
	reply := make(chan error, 1)
	question.Run, question.Reply = r.id, reply
	r.parser.send(question)
	return r.await(reply)
}

// yield has the run's error taken for stepping aside.
func (r *run) yield() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.yielding = true
}

func (r *run) isYielding() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.yielding
}

// rewind drops the output since the last checkpoint.
func (r *run) rewind() {
	r.writing.Lock()
	defer r.writing.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending = ledger.Chunk{Start: r.resume.OutputSize}
}

type resultWriter struct{ *run }

func (w resultWriter) Write(data []byte) (written int, err error) {
	w.writing.Lock()
	defer w.writing.Unlock()
	if err := w.writable(); err != nil {
		return 0, err
	}
	if w.pending.Start+int64(len(w.pending.Data)+len(data)) > gantry.MaxResult {
		return 0, w.breakOutput(gantry.Fail(ErrResultTooLarge))
	}
	for written < len(data) {
		if len(w.pending.Data) == chunkSize {
			if err := w.flush(); err != nil {
				return written, w.breakOutput(err)
			}
			w.pending.Data = make([]byte, 0, chunkSize)
		}
		part := data[written:min(len(data), written+chunkSize-len(w.pending.Data))]
		w.pending.Data = append(w.pending.Data, part...)
		written += len(part)
	}
	return written, nil
}

// flush waits out a ledger that cannot be written, since the work would be lost otherwise.
func (r *run) flush() error {
	err := r.persist(lifecycle.Persist{Output: r.takePending()})
	for errors.Is(err, gantry.ErrLedger) {
		select {
		case <-time.After(outputRepeat):
			err = r.persist(lifecycle.Persist{}) // the supervisor has kept the chunk
		case <-r.ctx.Done():
			return err
		}
	}
	return err
}

func (r *run) takePending() ledger.Chunk {
	chunk := r.pending
	r.pending = ledger.Chunk{Start: chunk.Start + int64(len(chunk.Data))}
	return chunk
}

func (r *run) writable() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.broken
}

func (r *run) breakOutput(cause error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.broken = cause
	return cause
}

// collect ends the run's writing, and hands over what it leaves.
func (r *run) collect(returned *messages.Returned, over error) {
	r.writing.Lock()
	defer r.writing.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	returned.Resume, returned.Progress, returned.Tail = r.resume, r.progress, r.pending
	returned.Ending.Attached = r.attached
	if r.broken = over; r.timer != nil {
		r.timer.Stop()
		r.timer = nil
	}
}

func (r *run) persist(persist lifecycle.Persist) error {
	reply := make(chan error, 1)
	persist.Seq, persist.Reply = r.seq, reply
	r.parser.send(&messages.Persist{Persist: persist})
	return r.await(reply)
}

// await ignores the job's context: an answer comes soon, or the actors have stopped.
func (r *run) await(reply <-chan error) error {
	select {
	case err := <-reply:
		return err
	case <-r.parser.group.calling.Done():
		return gantry.ErrStopping
	}
}
