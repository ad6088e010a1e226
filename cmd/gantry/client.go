package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/spf13/pflag"

	"github.com/gantry/gantry/config"
)

const (
	serverVariable = "GANTRY_SERVER"
	tokenVariable  = "GANTRY_TOKEN"

	startUpWait = time.Second
	dialTimeout = 30 * time.Second
	callTimeout = 2 * time.Minute
	maxAnswer   = 64 << 20
)

// clientFlags say how to reach a running engine.
type clientFlags struct{ server, token string }

// register leaves the variables out of the defaults, which the help would print.
func (f *clientFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.server, "server", "", "the engine's `address` (default $"+serverVariable+", or else "+config.DefaultListen+")")
	flags.StringVar(&f.token, "token", "", "the API's token (default $"+tokenVariable+")")
}

func (f *clientFlags) client() (*client, error) {
	address := cmp.Or(f.server, os.Getenv(serverVariable), config.DefaultListen)
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, usagef("--server or %s must be an address such as http://%s", serverVariable, config.DefaultListen)
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: dialPatiently}
	return &client{base: base, token: strings.TrimSpace(cmp.Or(f.token, os.Getenv(tokenVariable))), http: &http.Client{
		Transport: transport,
		// A redirect could turn a submission into a GET, and lose the job.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// dialPatiently gives an engine that was started a moment ago the time to listen.
func dialPatiently(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: dialTimeout}
	for giveUp := time.Now().Add(startUpWait); ; time.Sleep(startUpWait / 50) {
		connection, err := dialer.DialContext(ctx, network, address)
		if err == nil || ctx.Err() != nil || time.Now().After(giveUp) {
			return connection, err
		}
	}
}

// client calls an engine's API.
type client struct {
	base  *url.URL
	token string
	http  *http.Client
}

// request is one call of the API. Its path is a list of unescaped segments.
type request struct {
	method string
	path   []string
	query  url.Values
	body   []byte
}

// callError is a call that did not succeed.
type callError struct {
	// status is 0 if no whole answer came.
	status int
	text   string
}

func (e *callError) Error() string { return e.text }

// failedWith reports whether err is a failed call with one of the statuses.
func failedWith(err error, statuses ...int) bool {
	failed, ok := errors.AsType[*callError](err)
	return ok && slices.Contains(statuses, failed.status)
}

// isAway reports whether the engine, or a proxy before it, may answer later.
func isAway(err error) bool {
	return failedWith(err, 0, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout)
}

// call decodes the JSON of the answer.
func call[T any](ctx context.Context, c *client, r request) (decoded T, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	body, err := c.open(ctx, r)
	if err != nil {
		return decoded, err
	}
	defer func() { _ = body.Close() }()
	answer, err := io.ReadAll(io.LimitReader(body, maxAnswer))
	if err != nil {
		return decoded, err
	}
	if json.Unmarshal(answer, &decoded) != nil {
		return decoded, c.notGantry("something other than JSON")
	}
	return decoded, nil
}

// open returns the body of a 2xx answer.
func (c *client) open(ctx context.Context, r request) (io.ReadCloser, error) {
	address := c.base.JoinPath("v1")
	for _, segment := range r.path {
		// Dots are escaped too, or an id of ".." would name another route.
		address = address.JoinPath(strings.ReplaceAll(url.PathEscape(segment), ".", "%2E"))
	}
	address.RawQuery = r.query.Encode()
	outgoing, err := http.NewRequestWithContext(ctx, r.method, address.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	outgoing.Header.Set("Content-Type", "application/octet-stream")
	if c.token != "" {
		outgoing.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(outgoing)
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return nil, &callError{text: fmt.Sprintf("cannot reach the engine: %v; start it with 'gantry run', or name it with --server or %s", failed, serverVariable)}
	} else if err != nil {
		return nil, &callError{text: fmt.Sprintf("no answer from the engine at %s, which may or may not have taken the request: %v", c.base.Host, errors.Unwrap(err))}
	}
	if response.StatusCode/100 != 2 {
		defer func() { _ = response.Body.Close() }()
		return nil, &callError{status: response.StatusCode, text: c.refusal(response)}
	}
	return answerBody{response.Body}, nil
}

// answerBody marks its errors as the engine's, to tell them from those of the
// output that it is copied to.
type answerBody struct{ io.ReadCloser }

func (b answerBody) Read(into []byte) (int, error) {
	size, err := b.ReadCloser.Read(into)
	if err != nil && !errors.Is(err, io.EOF) {
		err = &callError{text: "cannot read the engine's answer: " + err.Error()}
	}
	return size, err
}

func (c *client) refusal(response *http.Response) string {
	var problem huma.ErrorModel
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		return "the token is missing or wrong; give it with --token or " + tokenVariable
	case json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(&problem) != nil, problem.Status != response.StatusCode:
		return c.notGantry(response.Status).Error()
	}
	text := problem.Detail
	for _, detail := range problem.Errors {
		text += fmt.Sprintf("; %s: %s", detail.Location, detail.Message)
	}
	return text
}

func (c *client) notGantry(answered string) error {
	return fmt.Errorf("%s answered with %s; check that --server or %s names a Gantry engine", c.base.Host, answered, serverVariable)
}
