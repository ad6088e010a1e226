package actors

import (
	"time"

	"github.com/gantry/gantry"
)

// tempo is how a run has been getting on, which says more of its future than its lane's usual job does.
type tempo struct {
	// first is the run's first report of progress, and movedAt the time of its last step.
	first            gantry.Progress
	firstAt, movedAt time.Time
	// checkpointAt is the last checkpoint, which took stretch to reach.
	checkpointAt time.Time
	stretch      time.Duration
}

func (t *tempo) progressed(from, to gantry.Progress) {
	if from.Done == to.Done && !t.firstAt.IsZero() {
		return
	}
	if t.movedAt = time.Now(); t.firstAt.IsZero() {
		t.first, t.firstAt = to, t.movedAt
	}
}

// skip leaves a freeze out of the pace.
func (t *tempo) skip(still time.Duration) {
	if !t.firstAt.IsZero() {
		t.firstAt, t.movedAt = t.firstAt.Add(still), t.movedAt.Add(still)
	}
}

func (t *tempo) checkpointed(started time.Time) {
	if t.checkpointAt.IsZero() {
		t.checkpointAt = started
	}
	t.stretch, t.checkpointAt = time.Since(t.checkpointAt), time.Now()
}

// expect returns when the run should end and reach its next checkpoint, or zero times.
func (r *run) expect() (end, checkpoint time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := &r.tempo
	if steps := r.progress.Done - t.first.Done; steps > 0 && r.progress.Total >= r.progress.Done {
		left := float64(t.movedAt.Sub(t.firstAt)) * float64(r.progress.Total-r.progress.Done) / float64(steps)
		end = t.movedAt.Add(r.stillFor() + time.Duration(min(left, float64(365*24*time.Hour))))
	}
	if t.stretch > 0 {
		checkpoint = t.checkpointAt.Add(t.stretch)
	}
	return end, checkpoint
}
