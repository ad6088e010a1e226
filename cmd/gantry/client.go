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
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/spf13/pflag"

	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/server"
)

const (
	serverVariable = "GANTRY_SERVER"
	tokenVariable  = "GANTRY_TOKEN"

	callTimeout = 2 * time.Minute
	maxAnswer   = 1 << 20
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
	return &client{base: base, token: strings.TrimSpace(cmp.Or(f.token, os.Getenv(tokenVariable))), http: &http.Client{
		Timeout: callTimeout,
		// A redirect could turn a submission into a GET, and lose the job.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// client calls an engine's API.
type client struct {
	base  *url.URL
	token string
	http  *http.Client
}

func (c *client) submit(ctx context.Context, lane string, query url.Values, body []byte) (string, error) {
	address := c.base.JoinPath("v1", "lanes", url.PathEscape(lane), "jobs")
	address.RawQuery = query.Encode()
	var answer server.Submitted
	if err := c.call(ctx, http.MethodPost, address, body, &answer); err != nil {
		return "", err
	}
	if answer.ID == "" {
		return "", c.notGantry("no job id")
	}
	return answer.ID, nil
}

func (c *client) call(ctx context.Context, method string, address *url.URL, body []byte, into any) error {
	request, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/octet-stream")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return fmt.Errorf("cannot reach the engine: %w; start it with 'gantry run', or name it with --server or %s", failed, serverVariable)
	} else if err != nil {
		return fmt.Errorf("no answer from the engine at %s, which may or may not have taken the request: %w", c.base.Host, errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()

	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return fmt.Errorf("cannot read the engine's answer: %w", err)
	}
	if response.StatusCode/100 != 2 {
		return c.refusal(response, answer)
	}
	if json.Unmarshal(answer, into) != nil {
		return c.notGantry("something other than JSON")
	}
	return nil
}

func (c *client) refusal(response *http.Response, answer []byte) error {
	var problem huma.ErrorModel
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		return fmt.Errorf("the token is missing or wrong; give it with --token or %s", tokenVariable)
	case json.Unmarshal(answer, &problem) != nil, problem.Status != response.StatusCode:
		return c.notGantry(response.Status)
	}
	text := problem.Detail
	for _, detail := range problem.Errors {
		text += fmt.Sprintf("; %s: %s", detail.Location, detail.Message)
	}
	return errors.New(text)
}

func (c *client) notGantry(answered string) error {
	return fmt.Errorf("%s answered with %s; check that --server or %s names a Gantry engine", c.base.Host, answered, serverVariable)
}
