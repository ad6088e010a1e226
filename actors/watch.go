package actors

import (
	"context"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/steer"
	"github.com/gantry/gantry/messages"
)

const (
	// watchInterval is how often the parser looks for stuck jobs, and asks a
	// remote worker whether it is idle while a slot is closed.
	watchInterval = time.Second
	stuckAfter    = 5 * time.Second
	probeTimeout  = 10 * time.Second
)

func (p *parser) watch(now time.Time) {
	p.opened(p.scheduler.Tick(now))
	for _, run := range p.runs {
		if run != nil && run.becameStuck(now) {
			p.noteOfSlot(run.id.Slot, gantry.Event{
				Kind: gantry.JobStuck, Lane: run.lane, JobID: run.jobID, State: gantry.StateRunning, Error: context.Cause(&run.ctx).Error(),
			})
		}
	}
	for target, name := range p.group.settings.Worker.TargetNames() {
		if p.remote == nil || p.probing[target] || p.halted || p.scheduler.ClosedAt(target) == 0 {
			continue
		}
		p.probing[target] = true
		p.group.background.Go(func() {
			ctx, cancel := context.WithTimeout(p.group.calling, probeTimeout)
			defer cancel()
			probed := &messages.Probed{Target: target, At: now}
			if prober, ok := p.remote.(steer.Prober); ok {
				probed.Idle, probed.Working = prober.Probe(ctx, name)
			} else {
				_ = protect(func() error { probed.Idle = p.remote.Idle(ctx, name); return nil }) // a probe that panics has not seen an idle worker
			}
			p.send(probed)
		})
	}
}

func (p *parser) probed(answer *messages.Probed) {
	p.probing[answer.Target] = false
	switch {
	case answer.Idle:
		p.opened(p.scheduler.WorkerIdle(answer.Target, answer.At))
	case answer.Working && p.group.settings.Worker.HTTP.Cooldown == 0:
		p.scheduler.Prolong(time.Now(), answer.Target)
	}
}

// closeSlots keeps clear of work that the last engine may have left at the worker.
func (p *parser) closeSlots(count int) {
	for _, slot := range p.scheduler.CloseSlots(time.Now(), count) {
		p.closed(slot, "the worker was in use when the last engine ended")
	}
}

func (p *parser) closed(slot int, reason string) {
	p.noteOfSlot(slot, gantry.Event{Kind: gantry.SlotClosed, Due: p.closedUntil(slot), Error: reason})
}

// closedUntil is zero also for a slot that no time opens.
func (p *parser) closedUntil(slot int) time.Time {
	if p.group.settings.Worker.Cooldown() == config.Manual {
		return time.Time{}
	}
	return p.scheduler.ClosedUntil(slot)
}

func (p *parser) opened(slots []int) {
	for _, slot := range slots {
		p.noteOfSlot(slot, gantry.Event{Kind: gantry.SlotOpened})
	}
}
