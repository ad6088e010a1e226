package main

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/pull"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/terms"
)

// placeFlags name a position in a topic, by a start or by offsets.
type placeFlags struct {
	startFlag, start string
	offsets          []string
}

func (f *placeFlags) register(flags *pflag.FlagSet, startFlag string) {
	f.startFlag = startFlag
	flags.StringVar(&f.start, startFlag, "", "earliest, latest, a `time`, or this long ago, such as 2h")
	flags.StringArrayVar(&f.offsets, "offset", nil, "an offset, as `QUEUE=N`, or N if the topic has one queue; repeat it for more queues")
}

func (f *placeFlags) check(flags *pflag.FlagSet) error {
	if f.start != "" && len(f.offsets) > 0 {
		return usagef("give --%s or --offset, not both", f.startFlag)
	}
	return refuseEmpty(flags, f.startFlag)
}

// resolve returns the zero place if no flag is given.
func (f *placeFlags) resolve(ctx context.Context, settings config.Config, topic string) (place pull.Place, err error) {
	if place.Start, err = f.parseStart(settings.Timezone); err != nil {
		return place, err
	}
	place.Offsets = broker.Offsets{}
	for _, text := range f.offsets {
		name, number, named := strings.Cut(text, "=")
		if !named {
			number = text
		}
		offset, err := strconv.ParseInt(number, 10, 64)
		if err != nil || offset < 0 {
			return place, usagef("--offset %q is not an offset; write one such as 120, or broker-a/0=120", text)
		}
		var queue broker.Queue
		if !named {
			if queue, err = onlyQueue(ctx, settings, topic); err != nil {
				return place, err
			}
		} else if err := queue.UnmarshalText([]byte(name)); err != nil {
			return place, usagef("--offset: %v", err)
		}
		if _, twice := place.Offsets[queue]; twice {
			return place, usagef("--offset names queue %s twice", queue)
		}
		place.Offsets[queue] = offset
	}
	return place, nil
}

func (f *placeFlags) parseStart(timezone string) (config.Start, error) {
	if word := config.Start(strings.ToLower(f.start)); word == "" || word == config.Earliest || word == config.Latest {
		return word, nil
	}
	// As a span it would be milliseconds ago, and as a time 1970.
	if _, err := strconv.ParseUint(f.start, 10, 64); err == nil && len(f.start) < len("1000000000") {
		return "", usagef("--%s %s is not a time; write one such as 2026-03-01T08:00:00Z or 2h, or use --offset", f.startFlag, f.start)
	}
	zone, err := terms.Zone(timezone)
	if err != nil {
		return "", err
	}
	at, err := terms.ParseSince(f.start, zone, time.Now())
	if err != nil {
		return "", usagef("--%s: %v; so do earliest and latest", f.startFlag, err)
	}
	return config.StartAt(at), nil
}

func onlyQueue(ctx context.Context, settings config.Config, topic string) (broker.Queue, error) {
	reader, err := pull.Open(ctx, settings, pull.Options{Topic: topic, Plaintext: true}) // It reads no message.
	if err != nil {
		return broker.Queue{}, err
	}
	queues := reader.Offsets().Queues()
	if len(queues) != 1 {
		err = usagef("each queue of topic %s has its own offsets, so write --offset QUEUE=N; the queues are %v", topic, queues)
		return broker.Queue{}, errors.Join(err, reader.Close())
	}
	return queues[0], reader.Close()
}

func laneIndex(settings config.Config, name string) (int, error) {
	var names []string
	for i, lane := range settings.Lanes {
		if lane.Name == name {
			return i, nil
		}
		names = append(names, lane.Name)
	}
	return 0, usagef("there is no lane %q; the lanes are %s", name, strings.Join(names, ", "))
}

// topicFlags find the broker of a command that reads a topic itself, and not through an engine.
type topicFlags struct {
	settings  settingsFlag
	dataDir   string
	plaintext bool
}

func (f *topicFlags) register(flags *pflag.FlagSet) {
	f.settings.register(flags)
	flags.StringVar(&f.dataDir, "data-dir", "", "the data `folder`, if the engine was given one this way")
	flags.BoolVar(&f.plaintext, "plaintext", false, "read messages although broker.tls is set, which does not cover these reads")
}

// load needs no file for an engine that is run without one.
func (f *topicFlags) load(flags *pflag.FlagSet) (settings config.Config, err error) {
	if err := refuseEmpty(flags, "config", "data-dir"); err != nil {
		return settings, err
	}
	if flags.Changed("config") || !isMissing(f.settings.file) {
		settings, _, err = f.settings.load()
	} else {
		settings, err = settings.Resolve()
	}
	if f.dataDir != "" {
		settings.DataDir = f.dataDir
	}
	switch {
	case err != nil:
		return settings, err
	case settings.Broker == nil && isMissing(settings.DataDir):
		return settings, usagef("there is no data folder %s; name the settings with -c, or the folder with --data-dir", settings.DataDir)
	case settings.Broker != nil && len(settings.Broker.NameServers) == 0:
		return settings, &config.Error{File: f.settings.file, Problems: []config.Problem{{
			Path: "broker.nameservers", Cause: "offsets can be reached only through the name servers", Fix: "list them, as in [127.0.0.1:9876]",
		}}}
	}
	return settings, nil
}
