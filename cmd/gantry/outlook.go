package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/engine"
)

var waitReasons = map[engine.Wait]string{
	engine.WaitTime:       "its due time",
	engine.WaitRetry:      "its next attempt",
	engine.WaitDelivery:   "its delivery",
	engine.WaitKey:        "the job with its key",
	engine.WaitOrder:      "an earlier job of its group",
	engine.WaitEngine:     "the broker or the ledger",
	engine.WaitResume:     "its paused lane",
	engine.WaitBreaker:    "the unwell worker",
	engine.WaitClosedSlot: "a closed slot",
	engine.WaitWorker:     "a worker to take it",
	engine.WaitRate:       "the rate limit",
	engine.WaitBatch:      "its batch to fill",
	engine.WaitUrgentJobs: "more urgent jobs",
	engine.WaitSlot:       "a free slot",
}

// waitReason completes "waits for". A newer engine's reason is shown by its name.
func waitReason(wait engine.Wait) string { return cmp.Or(waitReasons[wait], printable(string(wait))) }

// span writes seconds in their two largest units, such as 3m20s or 2d4h.
func span(seconds float64) string {
	const day = 24 * time.Hour
	switch length := time.Duration(max(seconds, 0) * float64(time.Second)); {
	case length < time.Second:
		return length.Round(time.Millisecond).String()
	case length < time.Hour-time.Second:
		return length.Round(time.Second).String()
	case length < 2*day:
		return strings.TrimSuffix(length.Round(time.Minute).String(), "0s")
	default:
		length = length.Round(time.Hour)
		return fmt.Sprintf("%dd%dh", length/day, length%day/time.Hour)
	}
}

// estimateCell is one word, so that a table keeps its columns.
func estimateCell(seconds *float64, isLowerBound bool) string {
	switch {
	case seconds == nil:
		return ""
	case isLowerBound:
		return ">=" + span(*seconds)
	default:
		return span(*seconds)
	}
}

// estimateText is empty if there is nothing to go by.
func estimateText(seconds *float64, isLowerBound bool) string {
	switch {
	case seconds == nil, isLowerBound && *seconds < 1:
		return ""
	case isLowerBound:
		return "at least " + span(*seconds)
	default:
		return "about " + span(max(*seconds, 1))
	}
}

// startsIn is nil for a job that has started.
func startsIn(job *engine.JobStatus) *float64 {
	if job.State == gantry.StateRunning {
		return nil
	}
	return job.ETASeconds
}

// standing says in a line where a job stands, with what matters most first.
func standing(job *engine.JobStatus) string {
	parts := []string{printable(string(job.State))}
	if job.Position > 0 {
		parts[0] = fmt.Sprintf("number %d in line", job.Position)
	}
	if wait := estimateText(startsIn(job), job.IsLowerBound); wait != "" {
		parts = append(parts, "starts in "+wait)
	} else if left := estimateText(job.FinishSeconds, job.IsLowerBound); left != "" && job.State == gantry.StateRunning {
		parts = append(parts, left+" left")
	}
	if job.WaitsFor != "" {
		parts = append(parts, "waits for "+waitReason(job.WaitsFor))
	}
	return strings.Join(parts, ", ")
}
