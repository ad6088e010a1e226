package actors

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/messages"
)

// board adds a job to a run's batch. They have one id, one context and one time-out.
func (r *run) board(job messages.Job) {
	rider := &run{parser: r.parser, id: r.id, started: r.started, ctx: r.ctx, cancel: r.cancel}
	rider.take(job)
	r.riders = append(r.riders, rider)
}

// members returns the runs of all jobs in the slot.
func (r *run) members() []*run { return append([]*run{r}, r.riders...) }

func (r *run) handleBatch(ctx context.Context, handler gantry.BatchHandler, returned *messages.Returned) {
	members := r.members()
	jobs := make([]*gantry.Job, len(members))
	for i, member := range members {
		jobs[i] = &member.job
	}
	err := handler.HandleBatch(ctx, jobs)

	each, isEach := errors.AsType[gantry.Outcomes](err)
	if isEach && len(each) != len(members) {
		err, isEach = fmt.Errorf("the handler gave %d outcomes for %d jobs; give one for each, in order", len(each), len(members)), false
	}
	if !isEach {
		each = slices.Repeat([]error{err}, len(members))
	}
	// The slot is asked to step aside through one job's checkpoint.
	yielding := slices.ContainsFunc(members, (*run).isYielding)
	for i, member := range members {
		if yielding {
			member.yield()
		}
		member.interpret(each[i], returned.Of(i))
	}
	returned.Shared = !isEach
}
