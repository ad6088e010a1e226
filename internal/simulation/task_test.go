package simulation

import (
	"encoding/binary"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/lifecycle"
	"github.com/gantry/gantry/internal/schedule"
	"github.com/gantry/gantry/ledger"
)

// task is one step of a job, which a worker computes whether or not anyone watches.
type task struct {
	target int
	ends   time.Time
}

// taskIn returns the task whose number follows the step in a checkpoint, or nil.
func (j *job) taskIn(checkpoint []byte) *task {
	if len(checkpoint) <= 1 {
		return nil
	}
	return &j.tasks[binary.BigEndian.Uint32(checkpoint[1:])]
}

// follow does a step as the HTTP worker does: it goes back to the job's task, or submits one.
func (r *run) follow(length time.Duration, next mishap) {
	checkpoint := r.resume.Checkpoint
	if known := r.job.taskIn(checkpoint); known == nil || known.target != r.target {
		if (next.outcome == gantry.OutcomeBusy || next.outcome == gantry.OutcomeRetry) && r.chance(0.5) {
			r.call(length)
			r.work(length/20, func() { r.suffer(next) })
			return
		}
		checkpoint = binary.BigEndian.AppendUint32([]byte{byte(r.step)}, uint32(len(r.job.tasks)))
		r.job.tasks = append(r.job.tasks, task{r.target, r.now.Add(length)})
		r.worker.orphans = append(r.worker.orphans, r.now.Add(length))
		r.log("%s submits a task to target %d, for %v", r.job.id, r.target, length)
		r.checkLoad()
	}
	r.keep(checkpoint, true, func() { r.watch(r.job.taskIn(checkpoint).ends.Sub(r.now), next) })
}

func (r *run) watch(left time.Duration, next mishap) {
	switch {
	case r.cancelled:
		r.end(schedule.Ending{Outcome: gantry.OutcomeUnknown, Interrupted: true})
	case next.outcome == gantry.OutcomeUnknown || (next.outcome == gantry.OutcomeBusy && r.chance(0.5)):
		r.work(left/4, func() { r.end(schedule.Ending{Outcome: next.outcome}) }) // a time-out
	case next.outcome == "":
		r.work(left, func() { r.keep(r.resume.Checkpoint, false, r.computed) })
	case next.outcome == gantry.OutcomeBusy: // the result cannot be fetched yet
		r.work(left, func() { r.keep(r.resume.Checkpoint, false, func() { r.suffer(next) }) })
	default:
		r.work(left, func() { r.keep([]byte{byte(r.step)}, false, func() { r.suffer(next) }) })
	}
}

// keep goes on even if the ledger cannot be written.
func (r *run) keep(checkpoint []byte, attached bool, then func()) {
	r.resume.Checkpoint, r.attached = checkpoint, attached
	task := ledger.Task{Exists: true, Target: r.plan.settings.Worker.TargetNames()[r.target], Watched: attached}
	r.persist(lifecycle.Persist{Output: r.takePending(), Checkpoint: checkpoint, Task: task}, func(error) { then() })
}

// heirs counts the jobs that the next engine would let into a target's closed
// slots, and how many of their tasks are being computed.
func (w *world) heirs(target int) (heirs, computing int) {
	for _, seq := range w.store.state.Watchers {
		r := w.store.bySeq[seq]
		if own := w.byID[r.ID].taskIn(r.Checkpoint); own == nil {
			w.fail(withinSlots, "%s may take over a slot, and has no task", r.ID)
		} else if own.target == target {
			if heirs++; own.ends.After(w.now) {
				computing++
			}
		}
	}
	return heirs, computing
}
