package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/terms"
)

type tryFlags struct {
	settings                settingsFlag
	lane, tag, key, target  string
	messageKeys, properties []string
	call, deliver, json     bool
}

// tryReport is what --json prints.
type tryReport struct {
	OK    bool   `json:"ok"`
	Error string `json:"error,omitempty"`
	// Transcript has the lines that people are shown.
	Transcript []string `json:"transcript"`
	resultJSON
}

func newTryCommand() *cobra.Command {
	var given tryFlags
	command := &cobra.Command{
		Use:   "try [-c FILE] BODY-FILE",
		Short: "Show what one message would make the worker do, or do it",
		Long: `Show the request or command that one message would make, with secrets hidden. The
file is the message's body, or - for standard input. Nothing is sent or run.

With --call the job runs once, without an engine: its steps go to standard error, and
its result to standard output. The worker then has a job that no engine counts.`,
		Example: `  gantry try report.pdf
  echo '{"fileUrl": "https://files.example.com/a.pdf"}' | gantry try -c gantry.yaml -
  gantry try --call report.pdf > report.md`,
		RunE: given.run,
	}
	flags := command.Flags()
	given.settings.register(flags)
	flags.StringVar(&given.lane, "lane", "", "the job's lane (default: the first)")
	flags.StringVar(&given.tag, "tag", "", "the message's tag")
	flags.StringVar(&given.key, "key", "", "the job's key, as in 'gantry send'")
	flags.StringArrayVar(&given.messageKeys, "message-key", nil, "a RocketMQ `key` of the message, for {{ keys }}; it may be repeated")
	flags.StringArrayVar(&given.properties, "property", nil, "a property of the message, as `NAME=VALUE`; it may be repeated")
	flags.StringVar(&given.target, "target", "", "an entry of worker.targets, or its number (default: the first)")
	flags.BoolVar(&given.call, "call", false, "really run the job, and print its result")
	flags.BoolVar(&given.deliver, "deliver", false, "with --call, really deliver its end too")
	flags.BoolVar(&given.json, "json", false, "print the steps, and the result or the error, as JSON")
	return command
}

func (f *tryFlags) run(command *cobra.Command, arguments []string) error {
	if err := refuseEmpty(command.Flags(), "lane", "key", "target"); err != nil {
		return err
	}
	switch {
	case len(arguments) != 1:
		return usagef("give one file that holds the message's body, or - for standard input")
	case f.deliver && !f.call:
		return usagef("--deliver needs --call, which makes the result")
	}
	settings, secrets, err := f.settings.load()
	if err != nil {
		return err
	}
	if f.deliver && settings.Worker.Deliver == nil {
		return usagef("--deliver needs worker.deliver in the settings")
	}
	job, err := f.job(settings, arguments[0], command.InOrStdin())
	if err != nil {
		return err
	}

	ctx, _, release := watchSignals(command.Context())
	defer release()
	var (
		lines strings.Builder
		held  heldResult
	)
	steps, result := command.OutOrStdout(), command.OutOrStdout()
	if f.json {
		steps, result = &lines, &held
	} else if f.call {
		steps = command.ErrOrStderr()
	}
	t := &trial{settings: settings, job: job, deliver: f.deliver, shown: &transcript{output: steps, secrets: secrets}}
	err = inScratch(func(folder string) error {
		if t.settings.DataDir = folder; !f.call {
			return t.rehearse(ctx)
		}
		return t.perform(ctx, result)
	})
	if err = secrets.hideIn(inFile(err, f.settings.file)); !f.json {
		return err
	}
	report := tryReport{OK: err == nil, Transcript: strings.Split(strings.TrimRight(lines.String(), "\n"), "\n"), resultJSON: held.inJSON()}
	if err != nil {
		report.Error = err.Error()
	}
	return errors.Join(err, printJSON(command.OutOrStdout(), report))
}

// job returns the job that an engine would make of the message.
func (f *tryFlags) job(settings config.Config, file string, stdin io.Reader) (job gantry.Job, err error) {
	lane, err := f.chosenLane(settings.Lanes)
	if err != nil {
		return job, err
	}
	target, err := f.chosenTarget(settings.Worker.TargetNames())
	if err != nil {
		return job, err
	}
	message, err := f.message(lane)
	if err != nil {
		return job, err
	}
	if message.Body, err = readBody(file, stdin); err != nil {
		return job, err
	}
	if err := message.Validate(); err != nil {
		return job, usagef("%v", err)
	}
	reader, err := terms.NewReader(lane, settings.Timezone)
	if err != nil {
		return job, err
	}
	if err := reader.Read(&broker.Delivery{Message: message, Attempt: 1}).Err; err != nil {
		return job, fmt.Errorf("the job would be dead-lettered on arrival: %w", err)
	}
	return gantry.Job{
		ID: message.ID, Lane: lane.Name, Topic: lane.Topic, Attempt: 1, Born: message.Born, Target: target,
		Tag: message.Tag, Keys: message.Keys, Properties: message.Properties, Body: message.Body,
	}, nil
}

func (f *tryFlags) message(lane config.Lane) (broker.Message, error) {
	now := time.Now()
	message := broker.Message{ID: broker.NewID(), Topic: lane.Topic, Tag: f.tag, Keys: f.messageKeys, Properties: map[string]string{}, Born: now, Stored: now}
	if first, _, _ := strings.Cut(lane.Filter.Tag, "||"); strings.TrimSpace(first) != "*" {
		message.Tag = cmp.Or(f.tag, strings.TrimSpace(first))
	}
	for _, property := range f.properties {
		name, value, found := strings.Cut(property, "=")
		if _, repeated := message.Properties[name]; repeated || !found {
			return message, usagef("write each --property as NAME=VALUE, with a name of its own")
		}
		message.Properties[name] = value
	}
	if f.key != "" {
		message.Properties[gantry.PropertyKey] = f.key
	}
	return message, nil
}

func (f *tryFlags) chosenLane(lanes []config.Lane) (config.Lane, error) {
	var names []string
	for _, lane := range lanes {
		if f.lane == "" || f.lane == lane.Name {
			return lane, nil
		}
		names = append(names, lane.Name)
	}
	return config.Lane{}, usagef("there is no lane %q; the lanes are %s", f.lane, strings.Join(names, ", "))
}

func (f *tryFlags) chosenTarget(targets []string) (string, error) {
	switch number, _ := strconv.Atoi(f.target); {
	case f.target == "":
		return targets[0], nil
	case targets[0] == "":
		return "", usagef("--target needs worker.targets in the settings")
	case slices.Contains(targets, f.target):
		return f.target, nil
	case number >= 1 && number <= len(targets):
		return targets[number-1], nil
	default:
		return "", usagef("--target must be an entry of worker.targets, or its number from 1 to %d", len(targets))
	}
}

func readBody(name string, stdin io.Reader) (body []byte, err error) {
	err = readNamed(name, stdin, func(input io.Reader) error {
		return readWhole(input, func(whole []byte) error {
			body = whole
			return nil
		})
	})
	return body, err
}
