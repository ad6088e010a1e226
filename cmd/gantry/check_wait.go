package main

import (
	"fmt"

	"github.com/xhit/go-str2duration/v2"

	"github.com/gantry/gantry/config"
)

// worstWait says how long less urgent work can keep an urgent job from a slot.
func worstWait(settings config.Config) string {
	if len(settings.Lanes) == 1 {
		return "there is one lane, so no job passes another; list a more urgent lane first in lanes"
	}
	return "at worst " + waitForRunning(settings) + waitAfterLostCall(settings.Worker)
}

func waitForRunning(settings config.Config) string {
	described := settings.Worker
	limit := str2duration.String(described.Timeout) + " (worker.timeout)"
	yielding := "the rest of a running job, up to " + limit
	if described.Sliced() {
		usual := "about " + str2duration.String(described.Slices.Target)
		if described.Slices.Size > 0 {
			usual = fmt.Sprintf("%d pages", described.Slices.Size)
		}
		yielding = fmt.Sprintf("one slice of %s, or a whole file that has no pages, up to %s", usual, limit)
	}

	switch {
	case described.Publish != nil:
		return "one send to the broker, up to " + limit
	case described.Take != nil && settings.Preempt == config.PreemptYield:
		return "the time until a worker's next checkpoint, or its job's end, up to " + limit + ", if a worker takes that lane"
	case described.Batch != nil:
		return "the rest of a running batch, up to " + limit
	case settings.Preempt == config.PreemptFreeze:
		return "the moment that it takes to freeze a command"
	case settings.Preempt == config.PreemptCancel && described.HTTP != nil:
		return "the time that the worker takes to be idle after a hang-up; behind a job that was cancelled three times, " + yielding
	case settings.Preempt == config.PreemptCancel:
		return "the time that a command takes to stop; behind a job that was cancelled three times, " + yielding
	case settings.Preempt == config.PreemptNever:
		if described.Sliced() {
			yielding = "all the slices of a running job, each up to " + limit
		}
		if input := described.Input; input != nil && input.URL != "" {
			yielding += ", after its download of up to " + str2duration.String(input.Timeout)
		}
		return yielding + ", since preempt is never"
	case described.Sliced():
		return yielding
	case described.HTTP != nil:
		return yielding + "; worker.slices would shorten it"
	default:
		return yielding + "; worker.slices or 'preempt: freeze' would shorten it"
	}
}

func waitAfterLostCall(described config.Worker) string {
	const lost = "; a lost call then closes its slot "
	switch cooldown := described.Cooldown(); {
	case described.HTTP == nil && described.Take == nil, cooldown == config.NoWait:
		return ""
	case described.Take != nil && cooldown == config.Manual:
		return "; a lapsed lease then closes its slot until 'gantry release', with no limit (cooldown: manual)"
	case described.Take != nil:
		return "; a lapsed lease then closes its slot for " + str2duration.String(cooldown) + " (worker.take.cooldown)"
	case cooldown == config.Manual && described.HTTP.Idle != nil:
		return lost + "until the idle probe says free, with no limit (cooldown: manual)"
	case cooldown == config.Manual:
		return lost + "until 'gantry release', with no limit (cooldown: manual)"
	case described.HTTP.Idle != nil:
		return lost + "until the idle probe says free, up to " + str2duration.String(cooldown) + " (cooldown)"
	default:
		return lost + "for " + str2duration.String(cooldown) + " (cooldown), which worker.http.idle would shorten"
	}
}
