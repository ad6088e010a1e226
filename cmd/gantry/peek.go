package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/pull"
	"github.com/gantry/gantry/config"
)

const (
	defaultPeekLimit = 20
	// followRepeat is the wait before a follower tries a failing broker again.
	followRepeat = time.Second
)

type peekFlags struct {
	source                  topicFlags
	place                   placeFlags
	topic, tag              string
	limit                   int
	all, dead, follow, json bool
}

func newPeekCommand() *cobra.Command {
	var given peekFlags
	command := &cobra.Command{
		Use:   "peek (LANE | --topic TOPIC)",
		Short: "Show a topic's messages, and consume nothing",
		Long: `Show the messages that the broker has in a topic, finished or not, oldest first. For a
lane it shows those that the lane's filter selects. It moves no group, and works whether
or not the engine runs. On RocketMQ it needs broker.nameservers.`,
		Example: "  gantry peek bulk --from 2h\n  gantry peek bulk --dead --json\n  gantry peek --topic results --from latest --follow",
		Args:    cobra.MaximumNArgs(1),
		RunE:    given.run,
	}
	flags := command.Flags()
	given.source.register(flags)
	given.place.register(flags, "from")
	flags.StringVar(&given.topic, "topic", "", "read this topic, in place of a lane's")
	flags.BoolVar(&given.dead, "dead", false, "read the lane's dead-letter topic")
	flags.StringVar(&given.tag, "tag", "", "only these `tags`, as a||b, in place of the lane's filter")
	flags.IntVarP(&given.limit, "limit", "n", defaultPeekLimit, "stop after this many messages; --follow has no limit by default")
	flags.BoolVar(&given.all, "all", false, "have no limit")
	flags.BoolVarP(&given.follow, "follow", "f", false, "wait for new messages")
	flags.BoolVar(&given.json, "json", false, "print a line of JSON per message, with its whole body")
	return command
}

func (f *peekFlags) check(command *cobra.Command, arguments []string) error {
	flags := command.Flags()
	switch err := cmp.Or(refuseEmpty(flags, "topic", "tag"), f.place.check(flags)); {
	case err != nil:
		return err
	case (len(arguments) == 1) == (f.topic != ""):
		return usagef("name a lane, or a topic with --topic")
	case f.dead && f.topic != "":
		return usagef("--dead needs a lane; or write --topic %%DLQ%%GROUP")
	case f.limit < 1:
		return usagef("--limit must be 1 or more; --all has no limit")
	case f.all && flags.Changed("limit"):
		return usagef("give --limit or --all, not both")
	}
	f.all = f.all || f.follow && !flags.Changed("limit")
	return nil
}

func (f *peekFlags) run(command *cobra.Command, arguments []string) error {
	if err := f.check(command, arguments); err != nil {
		return err
	}
	settings, err := f.source.load(command.Flags())
	if err != nil {
		return err
	}
	ctx := command.Context()
	if f.follow {
		var stop func()
		ctx, stop = signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
	}
	reader, err := f.open(ctx, settings, arguments)
	if err != nil {
		return err
	}
	return errors.Join(f.show(ctx, command, reader), reader.Close())
}

func (f *peekFlags) open(ctx context.Context, settings config.Config, arguments []string) (*pull.Reader, error) {
	options := pull.Options{Topic: f.topic, Follow: f.follow, Plaintext: f.source.plaintext}
	if len(arguments) == 1 {
		index, err := laneIndex(settings, arguments[0])
		if err != nil {
			return nil, err
		}
		if lane := settings.Lanes[index]; f.dead {
			options.Topic = broker.DeadLetterTopic(lane.Group)
		} else {
			options.Topic, options.Filter = lane.Topic, lane.Filter
		}
	}
	if f.tag != "" {
		options.Filter = config.Filter{Tag: f.tag}
	}
	place, err := f.place.resolve(ctx, settings, options.Topic)
	if err != nil {
		return nil, err
	}
	if options.Start = place.Start; len(place.Offsets) == 0 {
		return pull.Open(ctx, settings, options)
	}
	options.Start = config.Latest // for the queues that are not named
	reader, err := pull.Open(ctx, settings, options)
	if err != nil {
		return nil, err
	}
	if err := reader.Seek(ctx, place); err != nil {
		return nil, errors.Join(err, reader.Close())
	}
	return reader, nil
}

func (f *peekFlags) show(ctx context.Context, command *cobra.Command, reader *pull.Reader) error {
	write, shown, reported := printEntry, 0, ""
	if f.json {
		write = printEntryJSON
	}
	for {
		var failure error
		for entry, err := range reader.All(ctx) {
			if failure = err; err != nil {
				break
			}
			if !f.all && shown == f.limit {
				command.PrintErrln("There are more; raise --limit, or use --all.")
				return nil
			}
			if err := write(command.OutOrStdout(), entry); err != nil {
				return err
			}
			if shown, reported = shown+1, ""; f.follow && !f.all && shown == f.limit {
				return nil
			}
		}
		switch {
		case f.follow && ctx.Err() != nil:
			return nil
		case failure == nil && shown == 0:
			command.PrintErrln("There are no messages.")
			return nil
		case !f.follow || errors.Is(failure, broker.ErrRefused):
			return failure
		case failure.Error() != reported:
			reported = failure.Error()
			command.PrintErrln("gantry: waiting for the broker:", printable(reported))
		}
		select {
		case <-time.After(followRepeat):
		case <-ctx.Done():
		}
	}
}
