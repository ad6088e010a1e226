package engine

import (
	"context"
	"log/slog"
	"time"

	"github.com/gantry/gantry/broker/rocketmq/admin/position"
	"github.com/gantry/gantry/config"
)

const (
	backlogInterval = 5 * time.Second
	backlogTimeout  = 30 * time.Second
)

// watchBacklog keeps a lane's figures fresh until ctx ends.
func (e *Engine) watchBacklog(ctx context.Context, index int) {
	lane := e.settings.Lanes[index]
	var last BrokerBacklog
	for {
		backlog, err := e.measure(ctx, lane)
		switch {
		case ctx.Err() != nil:
			return
		case err == nil:
			last = BrokerBacklog{Messages: backlog.Messages, Oldest: backlog.Oldest, Measured: time.Now()}
		default:
			if last.Error == "" {
				e.logger.Warn("the backlog at the broker cannot be measured; jobs go on", slog.String("lane", lane.Name), slog.Any("error", err))
			}
			last.Error = err.Error()
		}
		e.backlogs[index].Store(new(last))
		select {
		case <-time.After(backlogInterval):
		case <-ctx.Done():
			return
		}
	}
}

// measure also places the queues that have been added.
func (e *Engine) measure(ctx context.Context, lane config.Lane) (position.Backlog, error) {
	ctx, cancel := context.WithTimeout(ctx, backlogTimeout)
	defer cancel()
	backlog, err := e.positions.Backlog(ctx, lane)
	if err == nil && backlog.Unplaced > 0 {
		err = e.place(ctx, lane)
	}
	return backlog, err
}

// backlogOf returns nil until there is something to say.
func (e *Engine) backlogOf(lane int) *BrokerBacklog {
	stored := e.backlogs[lane].Load()
	if stored == nil {
		return nil
	}
	backlog := *stored
	if !backlog.Oldest.IsZero() {
		backlog.AgeSeconds = max(time.Since(backlog.Oldest).Round(time.Millisecond).Seconds(), 0)
	}
	return &backlog
}
