package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/internal/tracecontext"
)

// submitTimeout limits the wait for the broker to store a job.
const submitTimeout = 20 * time.Second

type submitInput struct {
	Lane     string   `path:"lane" doc:"The lane's name."`
	Tag      string   `query:"tag" doc:"The message's tag."`
	Group    string   `query:"group" doc:"The message group, on a FIFO topic."`
	Priority int      `query:"priority" minimum:"0" doc:"The message's priority, on a PRIORITY topic. Higher goes first."`
	Delay    string   `query:"delay" doc:"How long the job waits: 90s, 2d, PT90S, or milliseconds."`
	At       string   `query:"at" doc:"When the job is due, in place of delay: RFC 3339, or Unix seconds or milliseconds."`
	Expires  string   `query:"expires" doc:"The time after which the job is no longer started."`
	Key      string   `query:"key" doc:"Messages with the same key share one job."`
	Property []string `query:"property,explode" doc:"A property of the message, as NAME=VALUE. It may be repeated."`

	Traceparent string `header:"traceparent" doc:"The W3C trace that the job continues."`
	Tracestate  string `header:"tracestate" doc:"It goes with traceparent."`

	body io.Reader
}

// Resolve takes the body unread. Huma would read it into a buffer that it
// reuses, and refuse a large one without saying what to do.
func (in *submitInput) Resolve(ctx huma.Context) []error {
	in.body = ctx.BodyReader()
	return nil
}

// Submitted is the answer to a submission.
type Submitted struct {
	ID string `json:"id" doc:"The job's id, which is the broker's message id."`
}

type submitOutput struct{ Body Submitted }

func (a *api) addSubmitRoute(routes huma.API) {
	huma.Register(routes, huma.Operation{
		OperationID:   "submit",
		Method:        http.MethodPost,
		Path:          "/v1/lanes/{lane}/jobs",
		Summary:       "Submit a job",
		Description:   "Sends the raw body to the lane's topic, and answers once the broker has stored it.",
		DefaultStatus: http.StatusAccepted,
		Security:      needsToken(),
		RequestBody:   &huma.RequestBody{Required: true, Content: rawBytes()},
		Errors: []int{
			http.StatusUnauthorized, http.StatusNotFound, http.StatusRequestEntityTooLarge,
			http.StatusBadGateway, http.StatusServiceUnavailable,
		},
	}, a.submit)
}

func (a *api) submit(ctx context.Context, in *submitInput) (*submitOutput, error) {
	submission, err := a.terms(in)
	if err != nil {
		return nil, err
	}
	submission.Body, err = io.ReadAll(io.LimitReader(in.body, broker.MaxSendSize+1))
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, huma.NewError(http.StatusRequestTimeout, "the body took too long to arrive")
	case err != nil:
		return nil, huma.Error400BadRequest("the body did not arrive whole")
	case len(submission.Body) > broker.MaxSendSize:
		return nil, a.sendRefusal(in.Lane, broker.ErrTooLarge)
	}

	ctx = tracecontext.With(ctx, tracecontext.New(in.Traceparent, in.Tracestate))
	ctx, cancel := context.WithTimeout(ctx, submitTimeout)
	defer cancel()
	id, err := a.engine.Submit(ctx, in.Lane, submission)
	if err != nil {
		return nil, a.sendRefusal(in.Lane, err)
	}
	return &submitOutput{Body: Submitted{ID: id}}, nil
}

// terms reads what the query asks of the job, and reports all its faults together.
func (a *api) terms(in *submitInput) (engine.Submission, error) {
	query := queryReader{zone: a.zone}
	submission := engine.Submission{
		Tag: in.Tag, Group: in.Group, Priority: in.Priority, Key: in.Key, Properties: map[string]string{},
		Delay: query.duration("delay", in.Delay), At: query.time("at", in.At), Expires: query.time("expires", in.Expires),
	}
	for _, property := range in.Property {
		name, value, found := strings.Cut(property, "=")
		if _, repeated := submission.Properties[name]; repeated || !found {
			query.refuse("property", errors.New("write each as NAME=VALUE, with a name of its own"))
		}
		submission.Properties[name] = value
	}
	if in.Delay != "" && in.At != "" {
		query.refuse("at", errors.New("delay is given too; keep one of the two"))
	}
	return submission, query.err()
}

func (a *api) sendRefusal(lane string, err error) error {
	switch {
	case errors.Is(err, broker.ErrTooLarge):
		return huma.NewError(http.StatusRequestEntityTooLarge, fmt.Sprintf(
			"the body is too large (the limit is %d MiB); put the file where the worker can fetch it, and send its URL", broker.MaxSendSize>>20))
	case errors.Is(err, broker.ErrInvalidMessage):
		return huma.Error422UnprocessableEntity(err.Error())
	case errors.Is(err, engine.ErrUnknownLane), errors.Is(err, engine.ErrNotRunning):
		return refusal(err)
	case errors.Is(err, broker.ErrRefused):
		a.logger.Error("the broker refused a job", "lane", lane, "error", err)
		return huma.Error502BadGateway(err.Error())
	default:
		return huma.Error503ServiceUnavailable("the broker did not confirm the job, which may or may not be stored: " + err.Error())
	}
}
