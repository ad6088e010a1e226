package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gantry/gantry/config"
)

const (
	// begunFile lists the groups that this data folder has seen begin, so that a
	// later start needs no name server.
	begunFile = "groups.txt"
	// recheckWait is how long a slow broker may hold up groups that have begun.
	recheckWait = 2 * time.Second
)

func (e *Engine) openAdmin() (err error) {
	switch settings := e.settings.Broker; {
	case settings == nil || len(settings.NameServers) == 0:
	case e.options.Admin != nil:
		e.positions, err = e.options.Admin(*settings)
	case e.options.Broker == nil:
		err = errors.New("broker.nameservers needs package broker/rocketmq/admin; " +
			"give the engine admin.Open with app.Admin or engine.Options.Admin, or remove the setting")
	}
	return err
}

func (e *Engine) warnOfUnknownStart() {
	if e.settings.Broker != nil && len(e.settings.Broker.NameServers) == 0 {
		e.logger.Warn("where a new group starts cannot be verified, and it may skip its topic's backlog; set broker.nameservers, " +
			"or run 'mqadmin resetOffsetByTime -n NAMESERVER -g GROUP -t TOPIC -s 0' before its first use")
	}
}

// pingNameServers returns at once. The flag is set when one has answered.
func (e *Engine) pingNameServers(ctx context.Context) *atomic.Bool {
	var up atomic.Bool
	if e.positions != nil {
		e.connector.Go(func() { up.Store(e.positions.Ping(ctx) == nil) })
	}
	return &up
}

// placeGroups comes before the first poll, with which RocketMQ would choose the
// offsets. A group that may be new must be placed. The others are looked at, for
// new queues, only if a name server has already answered.
func (e *Engine) placeGroups(ctx context.Context, nameServerUp bool) error {
	if e.settings.Broker == nil {
		return nil
	}
	path := filepath.Join(e.settings.DataDir, begunFile)
	recorded, _ := os.ReadFile(path) //nolint:gosec // The settings name the folder. Without the file, every group may be new.
	var lines string
	var begun []config.Lane
	for _, lane := range e.settings.Lanes {
		line := fmt.Sprintln(lane.Group, lane.Topic, e.settings.Broker)
		lines += line
		if slices.Contains(strings.SplitAfter(string(recorded), "\n"), line) {
			begun = append(begun, lane)
		} else if err := e.place(ctx, lane); err != nil {
			return fmt.Errorf("group %s may be new, and its start cannot be set: %w", lane.Group, err)
		}
	}
	if nameServerUp {
		ctx, cancel := context.WithTimeout(ctx, recheckWait)
		defer cancel()
		for _, lane := range begun {
			_ = e.place(ctx, lane) // watchBacklog tries again, and reports a failure.
		}
	}
	if lines != string(recorded) {
		if err := os.WriteFile(path, []byte(lines), 0o600); err != nil {
			e.logger.Warn("the next start may have to wait for a name server", slog.Any("error", err))
		}
	}
	return nil
}

func (e *Engine) place(ctx context.Context, lane config.Lane) error {
	if e.positions == nil {
		return nil
	}
	queues, err := e.positions.Place(ctx, lane)
	if queues > 0 {
		e.logger.Info("set where the group starts", "lane", lane.Name, "group", lane.Group, "start", string(lane.Start), "queues", queues)
	}
	return err
}
