package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
)

type checkFlags struct {
	settings settingsFlag
	json     bool
}

func newCheckCommand() *cobra.Command {
	var given checkFlags
	command := &cobra.Command{
		Use:   "check [-c FILE]",
		Short: "Test the settings and all that they name",
		Long: `Validate the settings, then test the broker, its topics and groups, the data folder,
the worker, the input and the destination of deliveries. It consumes no message, runs
no job and delivers nothing, so it is safe beside a running engine. With
broker.nameservers it also says where each group will start, its backlog, and who else
consumes in it.

The status is 2 for wrong settings or a broker's refusal, 1 for any other failure, and
0 if there are only warnings.`,
		Args: cobra.NoArgs,
		RunE: given.run,
	}
	given.settings.register(command.Flags())
	command.Flags().BoolVar(&given.json, "json", false, "print JSON")
	return command
}

// level is how a test went.
type level string

const (
	levelOK      level = "ok"
	levelNote    level = "note"
	levelWarning level = "warning"
	levelFailed  level = "failed"
)

type finding struct {
	Level   level  `json:"level"`
	Subject string `json:"subject"`
	Text    string `json:"text"`
}

// checkup tests one engine's settings, and is the report of it.
type checkup struct {
	OK       bool      `json:"ok"`
	Findings []finding `json:"findings"`

	settings config.Config
	secrets  secrets
	// scratch stands in for the data folder.
	scratch string
	status  exitStatus
}

func (f *checkFlags) run(command *cobra.Command, _ []string) (err error) {
	var c checkup
	if c.settings, c.secrets, err = f.settings.load(); err != nil && !f.json {
		return err
	} else if err != nil {
		c.fail("settings", err)
	} else {
		c.add(levelOK, "settings", "%s is valid", f.settings.file)
		if err := inScratch(func(folder string) error { return c.testAll(command.Context(), folder) }); err != nil {
			return err
		}
	}
	if c.OK = c.status == exitSuccess; f.json {
		err = printJSON(command.OutOrStdout(), c)
	} else {
		err = c.print(command.OutOrStdout())
	}
	if err == nil && !c.OK {
		return c.status
	}
	return err
}

func (c *checkup) testAll(ctx context.Context, scratch string) error {
	ctx, _, release := watchSignals(ctx)
	defer release()
	c.scratch = scratch
	c.testBroker(ctx)
	c.testDataDir(ctx)
	c.testWorker(ctx)
	c.testInput(ctx)
	c.testDelivery(ctx)
	c.add(levelNote, "urgent wait", "%s", worstWait(c.settings))
	return ctx.Err()
}

func (c *checkup) add(level level, subject, format string, values ...any) {
	found := finding{level, subject, c.secrets.hide(fmt.Sprintf(format, values...))}
	if !slices.Contains(c.Findings, found) {
		c.Findings = append(c.Findings, found)
	}
}

// fail gives the status that "gantry run" would give for the error.
func (c *checkup) fail(subject string, err error) {
	c.status = max(c.status, exitFailure)
	if faults, ok := errors.AsType[*config.Error](err); ok {
		for _, problem := range faults.Problems {
			c.add(levelFailed, subject, "%v", &config.Error{File: faults.File, Problems: []config.Problem{problem}})
		}
		c.status = exitUsage
		return
	}
	c.add(levelFailed, subject, "%v", err)
	if errors.Is(err, broker.ErrRefused) {
		c.status = exitUsage
	}
}

// passes reports a test's error, or else the text.
func (c *checkup) passes(subject string, err error, format string, values ...any) bool {
	if err != nil {
		c.fail(subject, err)
	} else {
		c.add(levelOK, subject, format, values...)
	}
	return err == nil
}

func (c *checkup) print(output io.Writer) error {
	sheet := newTable(output)
	for _, found := range c.Findings {
		sheet.row(found.Level, found.Subject, found.Text)
	}
	return sheet.flush()
}
