package server

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/internal/tracecontext"
)

type takeInput struct {
	Lanes    string `query:"lanes" doc:"The lanes to take from, separated by commas. Default: all."`
	Max      int    `query:"max" minimum:"1" maximum:"1000" default:"1" doc:"The most jobs to take. Each has a slot of its own."`
	Wait     string `query:"wait" doc:"How long to wait for the first, such as 30s. Default: not at all."`
	Duration string `query:"duration" doc:"How long each lease lasts unless it is extended. Default: worker.take.duration."`

	response http.ResponseWriter
}

// Resolve keeps the response, whose deadline a wait must move.
func (in *takeInput) Resolve(ctx huma.Context) []error {
	_, in.response = humago.Unwrap(ctx)
	// Until a body has been read, net/http does not notice a worker that hangs up, and it would get a job.
	_, _ = io.CopyN(io.Discard, ctx.BodyReader(), maxReason)
	return nil
}

// Taken is the answer to a worker that has come for jobs.
type Taken struct {
	Leases []Lease `json:"leases" doc:"Empty if the wait is over."`
}

// Lease is a job that a worker has taken.
type Lease struct {
	ID      string    `json:"id" doc:"The lease's id, which is new each time that the job is taken."`
	Expires time.Time `json:"expires"`
	Seconds float64   `json:"seconds" doc:"The time that is left, for a worker whose clock differs."`
	Job     TakenJob  `json:"job"`
}

// TakenJob is the job of a [Lease].
type TakenJob struct {
	ID         string            `json:"id"`
	Lane       string            `json:"lane"`
	Attempt    int               `json:"attempt"`
	Replay     int               `json:"replay"`
	Born       time.Time         `json:"born,omitzero"`
	Tag        string            `json:"tag,omitempty"`
	Keys       []string          `json:"keys,omitempty"`
	Group      string            `json:"group,omitempty"`
	Properties map[string]string `json:"properties,omitempty"`
	Body       string            `json:"body,omitempty" doc:"The body, if it is UTF-8."`
	BodyBase64 []byte            `json:"body_base64,omitempty" doc:"The body, if it is not."`
	Checkpoint json.RawMessage   `json:"checkpoint,omitempty" doc:"Where to go on, if the job has saved that."`

	Traceparent string `json:"traceparent,omitempty" doc:"The W3C trace for the worker to continue."`
	Tracestate  string `json:"tracestate,omitempty"`
}

type takeOutput struct{ Body Taken }

func (a *api) addTakeRoute(routes huma.API) {
	huma.Register(routes, huma.Operation{
		OperationID: "take",
		Method:      http.MethodPost,
		Path:        "/v1/leases",
		Summary:     "Take the most urgent jobs that have a free slot",
		Security:    needsToken(),
		Errors: []int{
			http.StatusUnauthorized, http.StatusNotFound, http.StatusConflict, http.StatusTooManyRequests, http.StatusServiceUnavailable,
		},
	}, a.take)
}

func (a *api) take(ctx context.Context, in *takeInput) (*takeOutput, error) {
	var query queryReader
	wish := engine.Wish{Max: in.Max, Wait: cmp.Or(query.span("wait", in.Wait), engine.NoWait), Duration: query.span("duration", in.Duration), Remote: true}
	if err := query.err(); err != nil {
		return nil, err
	}
	for name := range strings.SplitSeq(in.Lanes, ",") {
		if in.Lanes != "" {
			wish.Lanes = append(wish.Lanes, strings.TrimSpace(name))
		}
	}
	allowWriting(in.response, wish.Wait)
	leases, err := a.engine.Take(ctx, wish)
	if err != nil {
		return nil, refusal(err)
	}
	taken := Taken{Leases: make([]Lease, len(leases))}
	for i, lease := range leases {
		job, expires, trace := lease.Job, lease.Expires(), tracecontext.From(lease.Context())
		taken.Leases[i] = Lease{ID: lease.ID, Expires: expires, Seconds: secondsUntil(expires), Job: TakenJob{
			ID: job.ID, Lane: job.Lane, Attempt: job.Attempt, Replay: job.Replay, Born: job.Born, Tag: job.Tag, Keys: job.Keys, Group: job.Group,
			Properties: job.Properties, Checkpoint: job.Run.LastCheckpoint(), Traceparent: trace.Parent, Tracestate: trace.State,
		}}
		if _, err := job.Born.MarshalJSON(); err != nil {
			taken.Leases[i].Job.Born = time.Time{} // a producer can claim any year
		}
		if utf8.Valid(job.Body) {
			taken.Leases[i].Job.Body = string(job.Body)
		} else {
			taken.Leases[i].Job.BodyBase64 = job.Body
		}
	}
	return &takeOutput{Body: taken}, nil
}

func secondsUntil(at time.Time) float64 { return time.Until(at).Round(time.Millisecond).Seconds() }
