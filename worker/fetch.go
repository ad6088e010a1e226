package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/template"
)

// signatureRefused lists what object stores answer to a signed URL that has expired.
var signatureRefused = []int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusGone}

// fetcher downloads files from the hosts that the settings allow.
type fetcher struct {
	settings config.Input
	caller   *caller
	// One of these is set: the message gives either the whole URL, or parts of its path and query.
	wholeURL *template.Template
	fixedURL *template.URL
	headers  headers
	// allowed starts with the host that gets the headers.
	allowed []string

	refresh      *request
	refreshedURL *template.Template
}

func newFetcher(settings config.Input, caller *caller) *fetcher {
	f := &fetcher{settings: settings, caller: caller, headers: newHeaders(settings.Headers), allowed: settings.AllowHosts}
	if source := checked(template.Parse(settings.URL)); source.Sole() {
		f.wholeURL = source
	} else {
		f.fixedURL = checked(template.ParseURL(settings.URL))
		origin := f.fixedURL.Origin()
		f.allowed = append([]string{origin.Scheme + "://" + hostAndPort(origin)}, f.allowed...)
	}
	if refresh := settings.Refresh; refresh != nil {
		f.refresh = newRequest("worker.input.refresh", refresh.Request, "")
		f.refreshedURL = checked(template.ParseOfAnswer(cmp.Or(refresh.Result, `{{ type(json) == "string" ? json : json?.url ?? body }}`)))
	}
	return f
}

func (f *fetcher) address(scope *template.Scope) (address *url.URL, err error) {
	if f.fixedURL != nil {
		address, err = f.fixedURL.Render(scope)
	} else if text, failed := f.wholeURL.Text(scope); failed != nil {
		err = failed
	} else {
		address, err = f.allowedURL(text)
	}
	if err != nil {
		return nil, fmt.Errorf("worker.input.url: %w", err)
	}
	return address, nil
}

func (f *fetcher) allowedURL(text string) (*url.URL, error) {
	address, err := url.Parse(template.EscapeTypedURL(strings.TrimSpace(text)))
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Hostname() == "" {
		return nil, errors.New("the value is not an http or https URL")
	}
	return address, f.allow(address)
}

func (f *fetcher) allow(address *url.URL) error {
	if !slices.ContainsFunc(f.allowed, func(entry string) bool { return config.HostMatches(entry, address) }) {
		return fmt.Errorf("the host %.253q is not in worker.input.allow_hosts", address.Host)
	}
	return nil
}

// fetch downloads a job's file into a folder. Its errors are the job's outcome.
func (f *fetcher) fetch(ctx context.Context, job *gantry.Job, address *url.URL, folder string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, f.settings.Timeout, errors.New("it took longer than worker.input.timeout"))
	defer cancel()
	scope := template.NewScope(job)
	response, err := f.get(ctx, scope, address)
	if err == nil && f.refresh != nil && slices.Contains(signatureRefused, response.StatusCode) {
		_ = response.Body.Close()
		if address, err = f.refreshed(ctx, job, scope); err == nil {
			response, err = f.get(ctx, scope, address)
		}
	}
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()

	if response.StatusCode != http.StatusOK {
		return inputFault(fmt.Errorf("the file server at %s answered %s", response.Request.URL.Host, statusText(response.StatusCode)), response.StatusCode)
	}
	if response.ContentLength > 0 {
		if err := checkSize(response.ContentLength, f.settings.MaxSize); err != nil {
			return err
		}
	}
	_, disposition, _ := mime.ParseMediaType(response.Header.Get("Content-Disposition")) // Without one, the URL names the file.
	return storeDownload(folder, cmp.Or(disposition["filename"], strings.Trim(path.Base(address.Path), "./")), response.Body, f.settings.MaxSize)
}

// inputFault fails a job for an answer that would be the same next time.
func inputFault(err error, status int) error {
	if status/100 == 5 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests {
		return fmt.Errorf("%w: %w", gantry.ErrInput, err)
	}
	if status == http.StatusNotFound {
		return gantry.Fail(fmt.Errorf("the file does not exist: %w", err))
	}
	return gantry.Fail(fmt.Errorf("cannot download the file: %w", err))
}

// get follows redirects itself, since each hop is checked and gets its own headers.
func (f *fetcher) get(ctx context.Context, scope *template.Scope, address *url.URL) (*http.Response, error) {
	for range maxRedirects + 1 {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
		if err != nil {
			return nil, gantry.Fail(errors.New("worker.input.url: the value is not a valid URL"))
		}
		request.Header.Set("User-Agent", userAgent)
		if password, _ := address.User.Password(); address.User != nil {
			request.SetBasicAuth(address.User.Username(), password)
		}
		if config.HostMatches(f.allowed[0], address) {
			if err := f.headers.set(request, scope, "worker.input"); err != nil {
				return nil, gantry.Fail(err)
			}
		}
		if err := f.caller.tell(Action{Setting: "worker.input", Request: request}, nil); err != nil {
			return nil, err
		}
		response, err := f.caller.client.Transport.RoundTrip(request)
		if err != nil {
			return nil, fmt.Errorf("%w: cannot reach the file server at %s: %w", gantry.ErrInput, address.Host, withoutURL(err))
		}
		location := response.Header.Get("Location")
		if response.StatusCode/100 != 3 || location == "" {
			return response, nil
		}
		_ = response.Body.Close()
		if resolved, err := address.Parse(template.EscapeTypedURL(location)); err == nil {
			location = resolved.String()
		}
		if address, err = f.allowedURL(location); err != nil {
			return nil, gantry.Fail(fmt.Errorf("the file server redirects, and %w", err))
		}
	}
	return nil, gantry.Fail(fmt.Errorf("the file server redirects more than %d times", maxRedirects))
}

func (f *fetcher) refreshed(ctx context.Context, job *gantry.Job, scope *template.Scope) (*url.URL, error) {
	out, err := f.refresh.render(scope, aboutJob(job, ""), nil, false)
	if err != nil {
		return nil, gantry.Fail(err)
	}
	reply, err := f.caller.exchange(ctx, out)
	if err != nil {
		return nil, fmt.Errorf("%w: worker.input.refresh: %w", gantry.ErrInput, err)
	}
	defer reply.close()

	judged := f.refresh.rules.judgeReply(reply, f.refresh.answered(reply))
	switch {
	case judged.verdict == config.Fail:
		return nil, gantry.Fail(judged.reason)
	case judged.verdict == config.Again:
		return nil, fmt.Errorf("%w: %w", gantry.ErrInput, judged.reason)
	case judged.verdict == "" && reply.Status/100 != 2:
		return nil, inputFault(judged.reason, reply.Status)
	}
	text, err := f.refreshedURL.Text(&reply.Answer)
	if err != nil {
		return nil, gantry.Fail(fmt.Errorf("worker.input.refresh.result: %w", err))
	}
	address, err := f.allowedURL(text)
	if err != nil {
		return nil, gantry.Fail(fmt.Errorf("worker.input.refresh: %w; worker.input.refresh.result picks the URL from the answer", err))
	}
	return address, nil
}
