package worker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
)

// httpWorker sends each job to an HTTP server, and waits for the answer.
type httpWorker struct {
	*idleWatch
	request *requestTemplate
	client  *http.Client
	// name is the scheme and host. The rest of a URL may hold a secret.
	name string
}

func newHTTPWorker(settings config.HTTP, slots int, logger *slog.Logger) (gantry.Handler, error) {
	request, err := newRequestTemplate(settings)
	if err != nil {
		return nil, err
	}
	watch, err := newIdleWatch(settings.Idle, request, logger)
	if err != nil {
		return nil, err
	}
	return &httpWorker{idleWatch: watch, request: request, client: newClient(slots), name: request.url.Origin().String()}, nil
}

// Handle makes one call, and never repeats it.
func (w *httpWorker) Handle(ctx context.Context, job *gantry.Job) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// Nothing is written without a connection. A redirect starts afresh, since
	// the server has then declined the first request.
	var mayHaveArrived atomic.Bool
	request, err := w.request.build(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { mayHaveArrived.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { mayHaveArrived.Store(true) },
	}), job)
	if err != nil {
		return gantry.Fail(err)
	}

	response, err := w.client.Do(request)
	switch {
	case err != nil && mayHaveArrived.Load():
		return w.lost(ctx, err)
	case err != nil:
		return w.unreached(ctx, err)
	}
	defer func() { _ = response.Body.Close() }()

	if err := outcomeOfStatus(w.name, response); err != nil {
		return err
	}
	// The answer is read to its end even if it cannot be kept, since only that
	// shows the worker to be free.
	result := &resultSink{result: job.Result()}
	if _, err := io.Copy(result, response.Body); err != nil {
		// Unknown comes first, and so decides: the slot must close even if the job is to fail.
		return errors.Join(w.lost(ctx, err), result.err)
	}
	return result.err
}

func (w *httpWorker) lost(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return gantry.Unknown(fmt.Errorf("hung up on the worker at %s, which may still be computing: %w", w.name, context.Cause(ctx)))
	}
	return gantry.Unknown(fmt.Errorf("lost the connection to the worker at %s, which may still be computing: %w", w.name, withoutURL(err)))
}

func (w *httpWorker) unreached(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); errors.Is(cause, gantry.ErrTimeout) || errors.Is(cause, context.DeadlineExceeded) {
		// The job did not run, so the time-out is not its fault.
		return gantry.Busy(fmt.Errorf("cannot connect to the worker at %s within worker.timeout", w.name))
	} else if cause != nil {
		return cause
	}
	if _, unverified := errors.AsType[*tls.CertificateVerificationError](err); unverified || errors.Is(err, http.ErrSchemeMismatch) {
		return gantry.Busy(fmt.Errorf("%w: no TLS with the worker at %s: %w", gantry.ErrMisconfigured, w.name, withoutURL(err)))
	}
	return gantry.Busy(fmt.Errorf("cannot connect to the worker at %s: %w", w.name, withoutURL(err)))
}
