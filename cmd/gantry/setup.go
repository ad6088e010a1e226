package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gantry/gantry/broker/rocketmq/admin"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/template"
)

const maxQueues = 1024

type setupFlags struct {
	settings settingsFlag
	setup    admin.Setup
	json     bool
}

type setupReport struct {
	DryRun bool        `json:"dry_run"`
	Steps  []setupStep `json:"steps"`
}

// setupStep is an [admin.Step] in JSON.
type setupStep struct {
	Topic   string   `json:"topic,omitempty"`
	Group   string   `json:"group,omitempty"`
	Brokers []string `json:"brokers"`
	Created bool     `json:"created"`
	Type    string   `json:"type,omitempty"`
	Retries int      `json:"retries,omitempty"`
	FIFO    bool     `json:"fifo,omitempty"`
}

func newSetupCommand() *cobra.Command {
	var given setupFlags
	command := &cobra.Command{
		Use:   "setup [-c FILE]",
		Short: "Create the topics and groups that are missing",
		Long: `Create the lanes' topics and groups, and the topics that results and messages are sent
to. Groups get a high delivery limit. A lane with an order gets a FIFO topic and group,
or a PRIORITY topic. What exists is left as it is, so it is safe to repeat. It needs
broker.nameservers.`,
		Args: cobra.NoArgs,
		RunE: given.run,
	}
	flags := command.Flags()
	given.settings.register(flags)
	flags.BoolVar(&given.setup.DryRun, "dry-run", false, "show what would be created, and create nothing")
	flags.IntVar(&given.setup.Queues, "queues", admin.DefaultQueues, "a new topic's queues per broker; 1 keeps the order of arrival, and on a PRIORITY topic each is a level")
	flags.StringVar(&given.setup.Cluster, "cluster", "", "the `name` of the cluster that gets new topics, if there are several")
	flags.BoolVar(&given.json, "json", false, "print JSON")
	return command
}

func (f *setupFlags) run(command *cobra.Command, _ []string) error {
	if f.setup.Queues < 1 || f.setup.Queues > maxQueues {
		return usagef("--queues must be from 1 to %d", maxQueues)
	}
	if err := refuseEmpty(command.Flags(), "cluster"); err != nil {
		return err
	}
	settings, _, err := f.settings.load()
	if err != nil {
		return err
	}
	sheet := newTable(command.OutOrStdout())
	report := setupReport{DryRun: f.setup.DryRun, Steps: []setupStep{}}
	if settings.Broker == nil && f.json {
		return printJSON(command.OutOrStdout(), report)
	} else if settings.Broker == nil {
		sheet.row("There is nothing to set up: the embedded broker makes its topics and groups itself.")
		return sheet.flush()
	}
	if len(settings.Broker.NameServers) == 0 {
		return &config.Error{File: f.settings.file, Problems: []config.Problem{{
			Path: "broker.nameservers", Cause: "topics and groups can be created only through the name servers", Fix: "list them, as in [127.0.0.1:9876]",
		}}}
	}
	client, err := admin.New(*settings.Broker)
	if err != nil {
		return err
	}
	f.setup.Lanes, f.setup.Topics = settings.Lanes, fixedDestinations(settings.Worker)
	steps, err := client.SetUp(command.Context(), f.setup)
	for _, step := range steps {
		report.Steps = append(report.Steps, setupStep(step))
	}
	if f.json {
		return errors.Join(err, printJSON(command.OutOrStdout(), report))
	}
	for _, step := range steps {
		sheet.row(f.describe(step)...)
	}
	return errors.Join(err, sheet.flush())
}

// fixedDestinations lists the topics that the engine sends to whatever the message says.
func fixedDestinations(described config.Worker) (topics []string) {
	if described.Publish != nil {
		if parsed, err := template.Parse(described.Publish.Topic); err == nil {
			if topic, constant := parsed.Constant(); constant {
				topics = append(topics, topic)
			}
		}
	}
	if described.Deliver != nil && described.Deliver.Topic != "" {
		topics = append(topics, described.Deliver.Topic)
	}
	return topics
}

// raiseLimit repeats the FIFO flag, since mqadmin writes all of a group's settings anew.
func raiseLimit(group string, fifo bool) string {
	command := fmt.Sprintf("mqadmin updateSubGroup -n NAMESERVER -c CLUSTER -g %s -r %d", group, admin.Retries)
	if fifo {
		command += " -o true"
	}
	return command
}

func (f *setupFlags) describe(step admin.Step) []any {
	verb, where := "exists", "on "+strings.Join(step.Brokers, ", ")
	if step.Created && f.setup.DryRun {
		verb = "would create"
	} else if step.Created {
		verb = "created"
	}
	if step.Type != "" {
		where += ", of type " + step.Type
	}
	if step.Topic != "" {
		return []any{verb, "topic " + step.Topic, where}
	}
	where += fmt.Sprintf(", with a delivery limit of %d", step.Retries+1)
	if step.FIFO {
		where += "; it consumes in order (FIFO)"
	}
	if step.Retries < admin.Retries {
		where += fmt.Sprintf("; it is left so, and '%s' raises it", raiseLimit(step.Group, step.FIFO))
	}
	return []any{verb, "group " + step.Group, where}
}
