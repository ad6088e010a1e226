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
	r.deadline, r.frozenAt, r.thawed = r.deadline.Add(time.Since(r.frozenAt)), time.Time{}, nil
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
