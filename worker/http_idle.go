package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/template"
)

const (
	probeTimeout = 5 * time.Second
	maxProbeBody = 8 << 20
)

// idleWatch finds out whether an HTTP worker is free after a lost call.
type idleWatch struct {
	worker *requestTemplate
	// probe and when are nil unless the settings give them.
	probe  *url.URL
	when   *template.Condition
	client *http.Client
	logger *slog.Logger
	// warned keeps a broken probe from filling the log.
	warned atomic.Bool
}

func newIdleWatch(settings *config.Idle, worker *requestTemplate, logger *slog.Logger) (*idleWatch, error) {
	watch := &idleWatch{worker: worker, client: newClient(0), logger: logger}
	if settings == nil {
		return watch, nil
	}
	probe, err := template.ParseURL(settings.URL)
	if err == nil {
		watch.probe, err = probe.Render(nil)
	}
	if err == nil && settings.When != "" {
		watch.when, err = template.ParseCondition(settings.When)
	}
	if err != nil {
		return nil, settingError("worker.http.idle", err.Error(), "")
	}
	return watch, nil
}

// Idle reports whether the probe says so, or the worker refuses connections:
// then the process that had the job is gone.
func (w *idleWatch) Idle(ctx context.Context) bool {
	if w.probe == nil {
		return w.refusesConnections(ctx)
	}
	idle, err := w.ask(ctx)
	if idle || w.refusesConnections(ctx) {
		return true
	}
	if err == nil {
		w.warned.Store(false)
	} else if ctx.Err() == nil && !w.warned.Swap(true) {
		w.logger.Warn("the idle probe gives no usable answer; check worker.http.idle", "error", err)
	}
	return false
}

func (w *idleWatch) ask(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, w.probe.String(), nil)
	if err != nil {
		return false, withoutURL(err)
	}
	request.Header.Set("User-Agent", userAgent)
	if sameOrigin(w.probe, w.worker.url.Origin()) {
		w.worker.setConstantHeaders(request)
	}
	response, err := w.client.Do(request)
	if err != nil {
		return false, withoutURL(err)
	}
	defer func() { _ = response.Body.Close() }()

	switch status := response.StatusCode; {
	case status/100 == 3, status == http.StatusUnauthorized, status == http.StatusForbidden,
		status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		return false, fmt.Errorf("it answered %d %s", status, http.StatusText(status))
	case status/100 != 2:
		return false, nil
	case w.when == nil:
		return true, nil
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxProbeBody))
	if err != nil {
		return false, fmt.Errorf("cannot read its answer of up to %d bytes: %w", maxProbeBody, err)
	}
	return w.when.Holds(response.StatusCode, body)
}

func (w *idleWatch) refusesConnections(ctx context.Context) bool {
	dialer := net.Dialer{Timeout: probeTimeout}
	connection, err := dialer.DialContext(ctx, "tcp", hostAndPort(w.worker.url.Origin()))
	if err == nil {
		_ = connection.Close()
	}
	return errors.Is(err, errConnectionRefused)
}
