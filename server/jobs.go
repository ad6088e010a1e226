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
)

// submitTimeout limits the wait for the broker to store a job.
const submitTimeout = 20 * time.Second

type submitInput struct {
	Lane  string `path:"lane" doc:"The lane's name."`
	Tag   string `query:"tag" doc:"The message's tag."`
	Group string `query:"group" doc:"The message group, on a FIFO topic."`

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

func (a *api) addJobRoutes(routes huma.API) {
	huma.Register(routes, huma.Operation{
		OperationID:   "submit",
		Method:        http.MethodPost,
		Path:          "/v1/lanes/{lane}/jobs",
		Summary:       "Submit a job",
		Description:   "Sends the raw body to the lane's topic, and answers once the broker has stored it.",
		DefaultStatus: http.StatusAccepted,
		Security:      needsToken(),
		RequestBody: &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{
			"application/octet-stream": {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}},
		}},
		Errors: []int{
			http.StatusUnauthorized, http.StatusNotFound, http.StatusRequestEntityTooLarge,
			http.StatusBadGateway, http.StatusServiceUnavailable,
		},
	}, a.submit)
}

func (a *api) submit(ctx context.Context, in *submitInput) (*submitOutput, error) {
	body, err := io.ReadAll(io.LimitReader(in.body, broker.MaxSendSize+1))
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, huma.NewError(http.StatusRequestTimeout, "the body took too long to arrive")
	case err != nil:
		return nil, huma.Error400BadRequest("the body did not arrive whole")
	case len(body) > broker.MaxSendSize:
		return nil, a.refusal(in.Lane, broker.ErrTooLarge)
	}

	ctx, cancel := context.WithTimeout(ctx, submitTimeout)
	defer cancel()
	id, err := a.engine.Submit(ctx, in.Lane, engine.Submission{Body: body, Tag: in.Tag, Group: in.Group})
	if err != nil {
		return nil, a.refusal(in.Lane, err)
	}
	return &submitOutput{Body: Submitted{ID: id}}, nil
}

func (a *api) refusal(lane string, err error) error {
	switch {
	case errors.Is(err, engine.ErrUnknownLane):
		var names []string
		for _, known := range a.engine.Settings().Lanes {
			names = append(names, known.Name)
		}
		return huma.Error404NotFound(fmt.Sprintf("there is no lane %q; the lanes are %s", lane, strings.Join(names, ", ")))
	case errors.Is(err, broker.ErrTooLarge):
		return huma.NewError(http.StatusRequestEntityTooLarge, fmt.Sprintf(
			"the body is too large (the limit is %d MiB); put the file where the worker can fetch it, and send its URL", broker.MaxSendSize>>20))
	case errors.Is(err, broker.ErrInvalidMessage):
		return huma.Error422UnprocessableEntity(err.Error())
	case errors.Is(err, engine.ErrNotRunning):
		return huma.Error503ServiceUnavailable(err.Error())
	case errors.Is(err, broker.ErrRefused):
		a.logger.Error("the broker refused a job", "lane", lane, "error", err)
		return huma.Error502BadGateway(err.Error())
	default:
		return huma.Error503ServiceUnavailable("the broker did not confirm the job, which may or may not be stored: " + err.Error())
	}
}
