package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/engine"
)

const (
	maxExtension = 16 << 20
	maxReason    = 8 << 10
)

// Extension is what a worker may save while it extends a lease.
type Extension struct {
	Checkpoint json.RawMessage  `json:"checkpoint,omitempty" doc:"Any JSON, up to 1 MiB. The job goes on from here after a yield, a retry or a crash."`
	Output     string           `json:"output,omitempty" doc:"The part of the result since the last checkpoint. It needs a checkpoint."`
	Progress   *gantry.Progress `json:"progress,omitempty"`
}

type extendInput struct {
	ID       string `path:"id" doc:"The lease's id."`
	Duration string `query:"duration" doc:"How long the lease lasts from now. Default: as long as it was first given."`
	Body     *Extension
}

// Extended is the answer to an extension.
type Extended struct {
	Expires time.Time `json:"expires"`
	Seconds float64   `json:"seconds" doc:"The time that is left."`
	Yield   bool      `json:"yield" doc:"True if the worker should give the job back at its next checkpoint, with fail?outcome=yield."`
	Reason  string    `json:"reason,omitempty" doc:"Why it should."`
}

type extendOutput struct{ Body Extended }

type doneInput struct {
	ID string `path:"id" doc:"The lease's id."`
	rawBody
}

type failInput struct {
	ID      string `path:"id" doc:"The lease's id."`
	Outcome string `query:"outcome" enum:"retry,fail,busy,snooze,yield" default:"retry" doc:"retry spends an attempt, and fail dead-letters the job now. The others cost nothing."`
	Wait    string `query:"wait" doc:"The length of a snooze, or the least pause after busy."`
	rawBody
}

// rawBody is a body that huma has not read. Each read has its own time limit.
type rawBody struct {
	request  *http.Request
	response http.ResponseWriter
}

// Resolve keeps the request.
func (b *rawBody) Resolve(ctx huma.Context) []error {
	b.request, b.response = humago.Unwrap(ctx)
	return nil
}

func (b *rawBody) Read(into []byte) (int, error) {
	_ = http.NewResponseController(b.response).SetReadDeadline(time.Now().Add(readTimeout))
	allowWriting(b.response, 0)
	return b.request.Body.Read(into)
}

func (a *api) addLeaseRoutes(routes huma.API) {
	extend := leaseOperation("extend", "Extend a lease, save a checkpoint, and hear whether to yield")
	extend.MaxBodyBytes, extend.BodyReadTimeout = maxExtension, readTimeout
	// The body is JSON whatever it is called, and curl -d calls it a form.
	extend.Middlewares = huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
		request, _ := humago.Unwrap(ctx)
		request.Header.Set("Content-Type", "application/json")
		next(ctx)
	}}
	huma.Register(routes, extend, a.extend)

	done := leaseOperation("done", "Finish a job; the raw body is its result")
	done.RequestBody, done.Errors = &huma.RequestBody{Content: rawBytes()}, append(done.Errors, http.StatusRequestEntityTooLarge)
	huma.Register(routes, done, a.done)

	fail := leaseOperation("fail", "Give a job back; the body is the reason, as text")
	fail.RequestBody = &huma.RequestBody{Content: map[string]*huma.MediaType{"text/plain": {Schema: &huma.Schema{Type: huma.TypeString}}}}
	huma.Register(routes, fail, a.fail)
}

func leaseOperation(verb, summary string) huma.Operation {
	return huma.Operation{
		OperationID: verb,
		Method:      http.MethodPost,
		Path:        "/v1/leases/{id}/" + verb,
		Summary:     summary,
		Security:    needsToken(),
		Errors:      []int{http.StatusUnauthorized, http.StatusGone},
	}
}

func (a *api) extend(ctx context.Context, in *extendInput) (*extendOutput, error) {
	var query queryReader
	duration, saved := query.span("duration", in.Duration), cmp.Or(in.Body, &Extension{})
	stored, _ := json.Marshal(saved.Checkpoint) // It has been parsed. Escapes can make it longer.
	switch {
	case query.err() != nil:
		return nil, query.err()
	case saved.Output != "" && saved.Checkpoint == nil:
		return nil, huma.Error422UnprocessableEntity("output without a checkpoint would be repeated if the job ran again; send both, or send it all to done")
	case len(stored) > gantry.MaxCheckpoint:
		return nil, huma.NewError(http.StatusRequestEntityTooLarge, "the checkpoint is over 1 MiB as it is stored; save a position, and send the rest as output")
	}
	lease, err := a.engine.Lease(in.ID)
	if err == nil {
		err = lease.Extend(duration)
	}
	if err != nil {
		return nil, refusal(err)
	}
	if saved.Progress != nil {
		lease.Job.Progress(saved.Progress.Done, saved.Progress.Total)
	}
	var reason error
	if saved.Checkpoint == nil {
		reason = lease.Interruption()
	} else {
		reason = lease.Save(context.WithoutCancel(ctx), saved.Checkpoint, []byte(saved.Output))
	}
	if errors.Is(reason, engine.ErrLeaseOver) || errors.Is(reason, engine.ErrResultTooLarge) {
		return nil, refusal(reason)
	}
	extended := Extended{Expires: lease.Expires(), Seconds: secondsUntil(lease.Expires()), Yield: reason != nil}
	if reason != nil {
		extended.Reason = reason.Error()
	}
	return &extendOutput{Body: extended}, nil
}

func (a *api) done(_ context.Context, in *doneInput) (*struct{}, error) {
	lease, err := a.engine.Lease(in.ID)
	if err == nil && in.request.ContentLength == 0 {
		err = lease.Finish(nil)
	} else if err == nil {
		err = lease.Complete(&in.rawBody)
	}
	if errors.Is(err, engine.ErrResultCut) {
		return nil, huma.Error400BadRequest(err.Error())
	} else if err != nil {
		return nil, refusal(err)
	}
	return &struct{}{}, nil
}

func (a *api) fail(_ context.Context, in *failInput) (*struct{}, error) {
	var query queryReader
	wait := query.span("wait", in.Wait)
	if in.Wait != "" && in.Outcome != string(gantry.OutcomeSnooze) && in.Outcome != string(gantry.OutcomeBusy) {
		query.refuse("wait", errors.New("only snooze and busy have a wait; use outcome=snooze to run the job later"))
	}
	if err := query.err(); err != nil {
		return nil, err
	}
	text, _ := io.ReadAll(io.LimitReader(&in.rawBody, maxReason)) // The outcome stands without all of its reason.
	outcome := errors.New(cmp.Or(strings.TrimSpace(string(text)), "the worker gave no reason"))
	switch gantry.Outcome(in.Outcome) {
	case gantry.OutcomeFail:
		outcome = gantry.Fail(outcome)
	case gantry.OutcomeBusy:
		outcome = gantry.BusyFor(outcome, min(wait, time.Hour))
	case gantry.OutcomeSnooze:
		outcome = gantry.Snooze(wait)
	case gantry.OutcomeYield:
		outcome = gantry.ErrPreempted
	default:
	}
	lease, err := a.engine.Lease(in.ID)
	if err == nil {
		err = lease.Finish(outcome)
	}
	if err != nil {
		return nil, refusal(err)
	}
	return &struct{}{}, nil
}
