package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/template"
)

const probeTimeout = 5 * time.Second

// workingStatuses are those by which a probe says "not idle". Any other error is the probe's own.
var workingStatuses = []int{http.StatusConflict, http.StatusLocked, http.StatusTooManyRequests, http.StatusServiceUnavailable}

// idleWatch finds out whether an HTTP worker is free after a lost call.
type idleWatch struct {
	worker *httpWorker
	// probe and when are nil unless the settings give them.
	probe  *url.URL
	when   *template.Condition
	logger *slog.Logger
	// warned keeps a broken probe from filling the log.
	warned atomic.Bool
}

func newIdleWatch(settings *config.Idle, target string, worker *httpWorker, logger *slog.Logger) *idleWatch {
	watch := &idleWatch{worker: worker, logger: logger}
	if settings != nil {
		watch.probe = checked(checked(template.ParseURL(template.WithTarget(settings.URL, target))).Render(nil))
		if settings.When != "" {
			watch.when = checked(template.ParseCondition(settings.When))
		}
	}
	return watch
}

// look finds the worker idle if the probe says so, or if it refuses connections:
// then the process that had the job is gone.
func (w *idleWatch) look(ctx context.Context) (idle, working bool) {
	if w.probe == nil {
		return w.refusesConnections(ctx), false
	}
	idle, err := w.ask(ctx)
	if idle || w.refusesConnections(ctx) {
		return true, false
	}
	if err == nil {
		w.warned.Store(false)
	} else if ctx.Err() == nil && !w.warned.Swap(true) {
		w.logger.Warn("the idle probe gives no usable answer; check worker.http.idle", "error", err)
	}
	return false, err == nil
}

func (w *idleWatch) ask(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, w.probe.String(), nil)
	if err != nil {
		return false, withoutURL(err)
	}
	request.Header.Set("User-Agent", userAgent)
	if call := w.worker.call; sameOrigin(w.probe, call.url.Origin()) {
		if err := call.headers.set(request, nil, call.path); err != nil {
			return false, err
		}
	}
	reply, err := w.worker.exchange(ctx, outgoing{Request: request, setting: "worker.http.idle"})
	if err != nil {
		return false, err
	}
	defer reply.close()

	switch {
	case slices.Contains(workingStatuses, reply.Status):
		return false, nil
	case reply.Status/100 != 2:
		return false, fmt.Errorf("it answered %s", statusText(reply.Status))
	case w.when == nil:
		return true, nil
	}
	return w.when.Holds(&reply.Answer)
}

func (w *idleWatch) refusesConnections(ctx context.Context) bool {
	connection, err := connect(ctx, "tcp", hostAndPort(w.worker.call.url.Origin()))
	if err == nil {
		_ = connection.Close()
	}
	return errors.Is(err, errConnectionRefused)
}
