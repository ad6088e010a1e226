// Package pull reads a topic from an offset or a time, on RocketMQ or the embedded
// broker. Reading takes no message away from a lane. On RocketMQ it needs broker.nameservers.
//
//	reader, err := pull.Open(ctx, settings, pull.Options{Topic: "bulk", Group: "audit"})
//	…
//	for entry, err := range reader.All(ctx) { … }
//	err = reader.Commit(ctx)
package pull

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/embedded"
	"github.com/gantry/gantry/broker/rocketmq/admin"
	"github.com/gantry/gantry/config"
)

// Place is a position in a topic: a start for every queue, offsets for some, or
// both. Then the offsets count in the queues that they name.
type Place struct {
	// Start is config.Earliest, config.Latest or config.StartAt(time).
	Start config.Start
	// Offsets that are before a queue's oldest message stand for that message.
	Offsets broker.Offsets
}

// Move makes a lane's group go on from a place. No engine may be consuming in the group.
// It does not touch the ledger, so jobs that are on record as finished do not run again.
func Move(ctx context.Context, settings config.Config, lane string, to Place, dryRun bool) (moved broker.Moved, err error) {
	if settings, err = settings.Resolve(); err != nil {
		return moved, err
	}
	for _, known := range settings.Lanes {
		if known.Name != lane {
			continue
		}
		log, err := openLog(settings, known.Topic)
		if err != nil {
			return moved, err
		}
		offsets, err := locate(ctx, log, to)
		if err == nil {
			moved, err = log.Move(ctx, known, offsets, dryRun)
		}
		return moved, errors.Join(err, log.Close())
	}
	return moved, refused("there is no lane %q in the settings", lane)
}

func openLog(settings config.Config, topic string) (broker.Log, error) {
	if err := broker.ValidateTopic(topic); err != nil {
		return nil, refused("%w", err)
	}
	if settings.Broker == nil {
		return embedded.OpenLog(filepath.Join(settings.DataDir, embedded.FileName), topic)
	}
	client, err := admin.New(*settings.Broker)
	if err != nil {
		return nil, err
	}
	return client.Log(topic), nil
}

func checkStart(start config.Start) error {
	switch at, timed := start.Time(); {
	case timed && at.After(time.Now()):
		return refused("%s is in the future; give a past time, or latest", start)
	case !timed && start != config.Earliest && start != config.Latest:
		return refused("%.64q is not a place in a topic; give earliest, latest, a time or offsets", start)
	}
	return nil
}

func locate(ctx context.Context, log broker.Log, place Place) (offsets broker.Offsets, err error) {
	if offsets = (broker.Offsets{}); place.Start != "" || len(place.Offsets) == 0 {
		if err := checkStart(place.Start); err != nil {
			return nil, err
		}
		if offsets, err = log.Locate(ctx, place.Start); err != nil || len(place.Offsets) == 0 {
			return offsets, err
		}
	}
	ends, err := log.Locate(ctx, config.Latest)
	if err != nil {
		return nil, err
	}
	for _, queue := range place.Offsets.Queues() {
		end, exists := ends[queue]
		switch offsets[queue] = place.Offsets[queue]; {
		case !exists:
			return nil, refused("the topic has no queue %s; its queues are %v", queue, ends.Queues())
		case offsets[queue] < 0 || offsets[queue] > end:
			return nil, refused("queue %s has no offset %d; give one from 0 to its end, %d", queue, offsets[queue], end)
		}
	}
	return offsets, nil
}

func refused(format string, values ...any) error {
	return fmt.Errorf("%w: %w", broker.ErrRefused, fmt.Errorf(format, values...))
}
