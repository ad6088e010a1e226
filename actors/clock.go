package actors

import (
	"cmp"
	"context"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/steer"
)

// clock is a run's time-out, which stands still while the job is frozen.
type clock struct {
	// timer is nil before and after the handler's call.
	timer    *time.Timer
	deadline time.Time
	// frozenAt and thawed are set while the job is frozen.
	frozenAt time.Time
	thawed   chan struct{}
	process  steer.Process
	// thawedAfter sums the freezes that are over.
	thawedAfter time.Duration
}

// stillFor is how long the present freeze has lasted.
func (c *clock) stillFor() time.Duration {
	if c.thawed == nil {
		return 0
	}
	return time.Since(c.frozenAt)
}

// frozenFor is the part of the run that took none of the worker's time.
func (r *run) frozenFor() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.thawedAfter + r.stillFor()
}

func (r *run) startClock() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.timer = time.AfterFunc(time.Until(r.deadline), func() { r.cutOff(gantry.ErrTimeout) })
	if r.thawed != nil {
		r.timer.Stop()
	}
}

func (c *clock) rearm() {
	switch {
	case c.timer == nil:
	case c.thawed != nil:
		c.timer.Stop()
	default:
		c.timer.Reset(time.Until(c.deadline))
	}
}

func (r *run) RestartTimeout() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.deadline = cmp.Or(r.frozenAt, time.Now()).Add(r.parser.group.settings.Worker.Timeout)
	r.rearm()
}

func (r *run) freeze() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.thawed != nil {
		return
	}
	r.frozenAt, r.thawed = time.Now(), make(chan struct{})
	r.rearm()
	if r.process != nil {
		r.process.Freeze()
	}
}

func (r *run) thaw() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.thawed == nil {
		return
	}
	close(r.thawed)
	still := r.stillFor()
	r.deadline, r.frozenAt, r.thawed = r.deadline.Add(still), time.Time{}, nil
	r.thawedAfter += still
	r.tempo.skip(still)
	r.rearm()
	if r.process != nil {
		r.process.Thaw()
	}
}

func (r *run) AwaitThaw(ctx context.Context) {
	r.mu.Lock()
	thawed := r.thawed
	r.mu.Unlock()
	if thawed != nil {
		select {
		case <-thawed:
		case <-ctx.Done():
		}
	}
}

func (r *run) Freezes(process steer.Process) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.process = process; process != nil && r.thawed != nil {
		process.Freeze()
	}
}
