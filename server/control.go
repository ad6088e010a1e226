package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gantry/gantry/engine"
)

// changeTimeout limits the wait for the ledger to record a change.
const changeTimeout = 20 * time.Second

// Change names a job to change. It is exported since huma reads only such embedded types.
type Change struct {
	ID      string   `path:"id" doc:"The job's id."`
	IfState []string `query:"if_state" enum:"delayed,queued,running,retrying,delivering,done,dead,cancelled,expired" doc:"Refuse unless the job is in one of these states."`
}

type promoteInput struct {
	Change
	Lane string `query:"lane" doc:"The lane to run in. Default: the most urgent."`
}

type laneInput struct {
	Lane string `path:"lane" doc:"The lane's name."`
}

// LanePause is the answer to pausing or resuming a lane.
type LanePause struct {
	Lane   string `json:"lane"`
	Paused bool   `json:"paused"`
}

type laneOutput struct{ Body LanePause }

type releaseInput struct {
	Slot int `path:"n" doc:"The slot's number, from 1."`
}

// Released is the answer to the release of a slot.
type Released struct {
	Slot int `json:"slot"`
}

type releaseOutput struct{ Body Released }

func (a *api) addControlRoutes(routes huma.API) {
	huma.Register(routes, controlOperation("cancel", "/v1/jobs/{id}/cancel", "Cancel a job, or remove a dead letter"),
		func(ctx context.Context, in *Change) (*jobOutput, error) {
			return a.change(ctx, in, a.engine.Cancel)
		})
	huma.Register(routes, controlOperation("retry", "/v1/jobs/{id}/retry", "Replay a job that did not succeed, or run a waiting one now"),
		func(ctx context.Context, in *Change) (*jobOutput, error) {
			return a.change(ctx, in, a.engine.Retry)
		})
	huma.Register(routes, controlOperation("promote", "/v1/jobs/{id}/promote", "Move a job to a more urgent lane"),
		func(ctx context.Context, in *promoteInput) (*jobOutput, error) {
			return a.change(ctx, &in.Change, func(ctx context.Context, id string) (engine.JobStatus, error) {
				return a.engine.Promote(ctx, id, in.Lane)
			})
		})
	huma.Register(routes, controlOperation("pause", "/v1/lanes/{lane}/pause", "Start no more jobs of a lane"), a.pausing(true, a.engine.Pause))
	huma.Register(routes, controlOperation("resume", "/v1/lanes/{lane}/resume", "Start a paused lane's jobs again"), a.pausing(false, a.engine.Resume))
	huma.Register(routes, controlOperation("release", "/v1/slots/{n}/release", "Open a slot that is closed after a lost call"), a.release)
}

func controlOperation(id, path, summary string) huma.Operation {
	return huma.Operation{
		OperationID: id,
		Method:      http.MethodPost,
		Path:        path,
		Summary:     summary,
		Security:    needsToken(),
		Errors:      []int{http.StatusUnauthorized, http.StatusNotFound, http.StatusConflict, http.StatusServiceUnavailable},
	}
}

func (a *api) change(ctx context.Context, in *Change, apply func(context.Context, string) (engine.JobStatus, error)) (*jobOutput, error) {
	if len(in.IfState) > 0 {
		// An unknown job is left for apply to refuse.
		if job, err := a.engine.Job(in.ID); err == nil && !slices.Contains(in.IfState, string(job.State)) {
			return nil, huma.Error409Conflict(fmt.Sprintf("the job is %s by now, so it was left as it is", job.State))
		}
	}
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	switch job, err := apply(ctx, in.ID); {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, huma.Error503ServiceUnavailable("the change was not confirmed in time, and may still take effect; look at the job")
	case err != nil:
		return nil, refusal(err)
	default:
		return &jobOutput{Body: job}, nil
	}
}

func (a *api) pausing(paused bool, apply func(context.Context, string) error) func(context.Context, *laneInput) (*laneOutput, error) {
	return func(ctx context.Context, in *laneInput) (*laneOutput, error) {
		if err := apply(ctx, in.Lane); err != nil {
			return nil, refusal(err)
		}
		return &laneOutput{Body: LanePause{Lane: in.Lane, Paused: paused}}, nil
	}
}

func (a *api) release(_ context.Context, in *releaseInput) (*releaseOutput, error) {
	if err := a.engine.Release(in.Slot); err != nil {
		return nil, refusal(err)
	}
	return &releaseOutput{Body: Released{Slot: in.Slot}}, nil
}
