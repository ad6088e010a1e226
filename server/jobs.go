package server

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/engine"
)

type jobInput struct {
	ID string `path:"id" doc:"The job's id."`
}

type jobOutput struct{ Body engine.JobStatus }

type showInput struct {
	ID   string `path:"id" doc:"The job's id."`
	Wait string `query:"wait" doc:"How long to wait for the job's end, such as 30s. The job need not have arrived yet."`

	response http.ResponseWriter
}

// Resolve keeps the response, whose deadline a wait must move.
func (in *showInput) Resolve(ctx huma.Context) []error {
	_, in.response = humago.Unwrap(ctx)
	return nil
}

type listInput struct {
	ID     string `query:"id" doc:"The job's id."`
	State  string `query:"state" doc:"delayed, queued, running, retrying, delivering, done, dead, cancelled or expired."`
	Lane   string `query:"lane" doc:"The lane's name."`
	Key    string `query:"key" doc:"The job's key."`
	Since  string `query:"since" doc:"The earliest time of sending, or a duration back from now such as 2h."`
	Error  string `query:"error" doc:"Text that the job's error holds."`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100" doc:"The most jobs on a page."`
	Cursor string `query:"cursor" doc:"The next of the page before."`
}

type listOutput struct{ Body engine.JobPage }

func (a *api) addJobRoutes(routes huma.API) {
	huma.Register(routes, huma.Operation{
		OperationID: "job",
		Method:      http.MethodGet,
		Path:        "/v1/jobs/{id}",
		Summary:     "Show a job, or wait for its end",
		Description: "When a wait runs out, the answer is the job as it then stands.",
		Security:    needsToken(),
		Errors:      []int{http.StatusUnauthorized, http.StatusNotFound, http.StatusServiceUnavailable},
	}, a.show)
	huma.Register(routes, huma.Operation{
		OperationID: "jobs",
		Method:      http.MethodGet,
		Path:        "/v1/jobs",
		Summary:     "List jobs, newest first",
		Security:    needsToken(),
		Errors:      []int{http.StatusUnauthorized, http.StatusNotFound, http.StatusServiceUnavailable},
	}, a.list)
}

func (a *api) show(ctx context.Context, in *showInput) (*jobOutput, error) {
	var query queryReader
	wait := query.span("wait", in.Wait)
	if err := query.err(); err != nil {
		return nil, err
	}
	if wait > 0 {
		allowWriting(in.response, wait)
		ctx, cancel := context.WithTimeout(ctx, wait)
		defer cancel()
		// The engine ends every wait when it stops, so none holds up the listener.
		if job, err := a.engine.Await(ctx, in.ID); err == nil || ctx.Err() == nil {
			return a.answer(job, err)
		}
	}
	return a.answer(a.engine.Job(in.ID))
}

func (a *api) answer(job engine.JobStatus, err error) (*jobOutput, error) {
	if err != nil {
		return nil, refusal(err)
	}
	return &jobOutput{Body: job}, nil
}

func (a *api) list(_ context.Context, in *listInput) (*listOutput, error) {
	query := queryReader{zone: a.zone}
	filter := engine.JobFilter{
		ID: in.ID, State: gantry.State(in.State), Lane: in.Lane, Key: in.Key, Error: in.Error,
		Since: query.since("since", in.Since), Limit: in.Limit, Cursor: in.Cursor,
	}
	if err := query.err(); err != nil {
		return nil, err
	}
	page, err := a.engine.Jobs(filter)
	if err != nil {
		return nil, refusal(err)
	}
	return &listOutput{Body: page}, nil
}

// allowWriting moves the response's deadline to the usual time after a pause.
// A host's own writer may have no deadline to move.
func allowWriting(response http.ResponseWriter, pause time.Duration) {
	_ = http.NewResponseController(response).SetWriteDeadline(time.Now().Add(pause + writeTimeout))
}
