package worker

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gantry/gantry"
)

// maxRetryAfter keeps one wild header from idling the engine for days.
const maxRetryAfter = time.Hour

// outcomeOfStatus returns nil if the response holds the job's result. Its
// errors leave the body out, since servers echo the request in theirs.
func outcomeOfStatus(worker string, response *http.Response) error {
	status := response.StatusCode
	if status/100 == 2 && status != http.StatusAccepted {
		return nil
	}
	answered := fmt.Errorf("the worker at %s answered %s", worker, strings.TrimSpace(strconv.Itoa(status)+" "+http.StatusText(status)))
	wait := retryAfter(response.Header, time.Now())
	misconfigured := func(fix string) error {
		return gantry.BusyFor(fmt.Errorf("%w: %w; %s", gantry.ErrMisconfigured, answered, fix), wait)
	}

	switch status {
	case http.StatusAccepted:
		return gantry.Unknown(fmt.Errorf("%w, so it has not finished; point worker.http.url at a route that answers when the work is done", answered))
	case http.StatusGatewayTimeout:
		return gantry.Unknown(fmt.Errorf("%w, and may still be computing", answered))
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable:
		return gantry.BusyFor(answered, wait)
	case http.StatusUnauthorized, http.StatusForbidden:
		return misconfigured("check the key in worker.http.headers")
	case http.StatusNotFound:
		return misconfigured("check the path in worker.http.url")
	case http.StatusMethodNotAllowed:
		return misconfigured("check worker.http.method and worker.http.url")
	case http.StatusRequestTimeout:
		return answered
	}
	switch status / 100 {
	case 3:
		return misconfigured("only a 307 or 308 on the same server is followed, so put the final address in worker.http.url")
	case 4:
		return gantry.Fail(answered)
	default:
		return answered
	}
}

// retryAfter reads seconds or a date, and gives 0 for anything else.
func retryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
	}
	at, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	// The worker's own clock is the one that its date refers to.
	if sent, err := http.ParseTime(header.Get("Date")); err == nil {
		now = sent
	}
	return min(max(at.Sub(now), 0), maxRetryAfter)
}
