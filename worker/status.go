package worker

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
)

// maxRetryAfter keeps one wild header from idling the engine for days.
const maxRetryAfter = time.Hour

func statusText(status int) string {
	return strings.TrimSpace(strconv.Itoa(status) + " " + http.StatusText(status))
}

// judge gives the worker's answer a verdict: by the rules, or else by its status.
func (r *request) judge(reply *reply) judgement {
	judged := r.rules.judgeReply(reply, r.answered(reply))
	if judged.verdict == "" {
		var fix string
		if judged.verdict, fix = verdictOfStatus(reply.Status, r.path); fix != "" {
			judged.reason = fmt.Errorf("%w: %w; %s", gantry.ErrMisconfigured, judged.reason, fix)
		}
		judged.byStatus = true
	}
	judged.wait = retryAfter(reply.Header, time.Now())
	return judged
}

// verdictOfStatus gives a fix for a status that only wrong settings explain.
func verdictOfStatus(status int, path string) (verdict config.Verdict, fix string) {
	switch status {
	case http.StatusAccepted:
		return config.Pending, ""
	case http.StatusGatewayTimeout:
		return config.Unknown, ""
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable:
		return config.Busy, ""
	case http.StatusUnauthorized, http.StatusForbidden:
		return config.Busy, "check the key in " + path + ".headers"
	case http.StatusNotFound:
		return config.Busy, "check the path in " + path + ".url"
	case http.StatusMethodNotAllowed:
		return config.Busy, "check " + path + ".method and " + path + ".url"
	case http.StatusRequestTimeout:
		return config.Again, ""
	}
	switch status / 100 {
	case 2:
		return config.Done, ""
	case 3:
		return config.Busy, "only a 307 or 308 on the same server is followed, so put the final address in " + path + ".url"
	case 4:
		return config.Fail, ""
	default:
		return config.Again, ""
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
