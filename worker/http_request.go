package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"golang.org/x/net/http/httpguts"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/template"
)

const userAgent = "gantry"

// requestTemplate turns a job into an HTTP request.
type requestTemplate struct {
	method  string
	url     *template.URL
	headers map[string]*template.Header
}

func newRequestTemplate(settings config.HTTP) (*requestTemplate, error) {
	address, err := template.ParseURL(settings.URL)
	if err != nil {
		return nil, settingError("worker.http.url", err.Error(), "")
	}
	headers := make(map[string]*template.Header, len(settings.Headers))
	for name, source := range settings.Headers {
		if headers[name], err = template.ParseHeader(string(source)); err != nil {
			return nil, settingError("worker.http.headers."+name, err.Error(), "")
		}
	}
	return &requestTemplate{method: settings.Method, url: address, headers: headers}, nil
}

// build fails only through a fault of the job.
func (t *requestTemplate) build(ctx context.Context, job *gantry.Job) (*http.Request, error) {
	if !httpguts.ValidHeaderFieldValue(job.ID) {
		return nil, errors.New("the message's id holds a control character, so no header can carry it")
	}
	scope := template.NewScope(job)
	address, err := t.url.Render(scope)
	if err != nil {
		return nil, fmt.Errorf("worker.http.url: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, t.method, address.String(), bytes.NewReader(job.Body))
	if err != nil {
		return nil, errors.New("worker.http.url: the job's values do not make a valid URL")
	}
	request.Header = http.Header{
		"Gantry-Job-Id":   {job.ID},
		"Gantry-Lane":     {job.Lane},
		"Gantry-Attempt":  {strconv.Itoa(job.Attempt)},
		"Idempotency-Key": {idempotencyKey(job)},
		"User-Agent":      {userAgent},
	}
	for name, header := range t.headers {
		value, err := header.Render(scope)
		if err != nil {
			return nil, fmt.Errorf("worker.http.headers.%s: %w", name, err)
		}
		setHeader(request, name, value)
	}
	if _, set := request.Header["Content-Type"]; !set {
		request.Header.Set("Content-Type", contentType(job.Body))
	}
	return request, nil
}

// setConstantHeaders gives a request the headers that need no job, such as keys.
func (t *requestTemplate) setConstantHeaders(request *http.Request) {
	for name, header := range t.headers {
		if value, constant := header.Constant(); constant {
			setHeader(request, name, value)
		}
	}
}

func setHeader(request *http.Request, name, value string) {
	if http.CanonicalHeaderKey(name) == "Host" {
		request.Host = value
		return
	}
	request.Header.Set(name, value)
}

// idempotencyKey is the same for every retry of a job, and differs between
// replays, and between lanes that get the same message.
func idempotencyKey(job *gantry.Job) string {
	return url.QueryEscape(job.Lane) + ":" + url.QueryEscape(job.ID) + ":" + strconv.Itoa(job.Replay)
}

// contentType guesses no further than JSON, which web frameworks need to be
// told. Document parsers detect a file's type better than a guess would.
func contentType(body []byte) string {
	if start := bytes.TrimLeft(body, " \t\r\n"); json.Valid(start) && (start[0] == '{' || start[0] == '[') {
		return "application/json"
	}
	return "application/octet-stream"
}
