package main

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gantry/gantry/internal/terms"
)

const stdinName = "-"

type sendFlags struct {
	tag, group, priority    string
	delay, at, expires, key string
	properties              []string
	lines, wait             bool
	timeout                 string
	engine                  clientFlags
}

func newSendCommand() *cobra.Command {
	var given sendFlags
	command := &cobra.Command{
		Use:   "send LANE [FILE...]",
		Short: "Submit files or standard input as jobs",
		Long: `Submit each file as a job, or standard input if there is none, and print the
jobs' ids in order. It stops at the first job that is not taken.

With --wait it prints the jobs' results in place of their ids, and fails with the
reason if one does not succeed. It keeps waiting through a restart of the engine.`,
		Example: `  gantry send urgent report.pdf
  echo '{"path": "a.pdf"}' | gantry send bulk
  gantry send bulk --lines jobs.jsonl
  gantry send bulk --delay 2h --key report-7 report.pdf
  gantry send urgent --wait report.pdf > report.txt`,
		RunE: given.run,
	}
	flags := command.Flags()
	flags.BoolVar(&given.lines, "lines", false, "make a job of each line that is not blank")
	flags.StringVar(&given.tag, "tag", "", "the messages' tag")
	flags.StringVar(&given.group, "group", "", "the message group, on a FIFO topic")
	flags.StringVar(&given.priority, "priority", "", "the message's priority, on a PRIORITY topic; a higher `number` goes first")
	flags.StringVar(&given.delay, "delay", "", "start no sooner than this `duration` from now, such as 90s or 2d")
	flags.StringVar(&given.at, "at", "", "start no sooner than this `time`, such as 2025-01-05T10:00:00+08:00")
	flags.StringVar(&given.expires, "expires", "", "do not start after this `time`")
	flags.StringVar(&given.key, "key", "", "share one job with other messages that have this key")
	flags.StringArrayVar(&given.properties, "property", nil, "a property of the messages, as `NAME=VALUE`; it may be repeated")
	flags.BoolVar(&given.wait, "wait", false, "wait for the end, and print the result")
	flags.StringVar(&given.timeout, "timeout", "", "give up waiting after this `duration`; the job goes on")
	given.engine.register(flags)
	return command
}

func (f *sendFlags) run(command *cobra.Command, arguments []string) error {
	if len(arguments) == 0 || arguments[0] == "" {
		return usagef("name a lane, as in 'gantry send bulk report.pdf'")
	}
	lane, files := arguments[0], arguments[1:]
	if err := f.checkTerms(command.Flags()); err != nil {
		return err
	}
	timeout, err := f.waitLimit()
	if err != nil {
		return err
	}
	engine, err := f.engine.client()
	if err != nil {
		return err
	}
	if err := f.checkFiles(files); err != nil {
		return err
	}
	if len(files) == 0 {
		files = []string{stdinName}
		if isTerminal(command.InOrStdin()) {
			command.PrintErrln("Reading standard input; end it with Ctrl-D.")
		}
	}

	var awaited []string
	sent := 0
	submit := func(body []byte) error {
		id, err := engine.submit(command.Context(), lane, f.query(), body)
		if err != nil {
			return err
		}
		sent++
		if f.wait {
			awaited = append(awaited, id)
			return nil
		}
		_, err = fmt.Fprintln(command.OutOrStdout(), id)
		return err
	}
	for _, name := range files {
		if err := f.sendFile(name, command.InOrStdin(), submit); err != nil && sent > 0 {
			for _, id := range awaited {
				command.PrintErrln("Sent", printable(id))
			}
			return fmt.Errorf("%w (jobs sent before this: %d)", err, sent)
		} else if err != nil {
			return err
		}
	}
	if sent == 0 {
		command.PrintErrln("Nothing was sent: the input has no lines.")
	}
	return newWaiter(engine, lane, command).printResults(command.Context(), awaited, timeout)
}

// checkTerms finds faults before any input is read. The engine reads the times
// again, in its own timezone.
func (f *sendFlags) checkTerms(flags *pflag.FlagSet) error {
	if err := refuseEmpty(flags, "delay", "at", "expires", "key", "timeout"); err != nil {
		return err
	}
	if f.delay != "" && f.at != "" {
		return usagef("give --delay or --at, not both")
	}
	if _, err := terms.ParseDuration(f.delay); f.delay != "" && err != nil {
		return usagef("--delay: %v", err)
	}
	for _, given := range []struct{ name, text string }{{"at", f.at}, {"expires", f.expires}} {
		if _, err := terms.ParseTime(given.text, time.UTC); given.text != "" && err != nil {
			return usagef("--%s: %v", given.name, err)
		}
	}
	return nil
}

// waitLimit returns 0 for no limit.
func (f *sendFlags) waitLimit() (time.Duration, error) {
	if f.timeout == "" {
		return 0, nil
	}
	if !f.wait {
		return 0, usagef("--timeout limits --wait; give both, or use --expires to limit the job")
	}
	limit, err := terms.ParseSpan(f.timeout)
	if err != nil {
		return 0, usagef("--timeout: %v", err)
	}
	return limit, nil
}

func (f *sendFlags) query() url.Values {
	query := queryOf(map[string]string{
		"tag": f.tag, "group": f.group, "priority": f.priority, "delay": f.delay, "at": f.at, "expires": f.expires, "key": f.key,
	})
	query["property"] = f.properties
	return query
}

// checkFiles finds what it can before anything is sent, so that the command can
// be mended and run again without making duplicates.
func (f *sendFlags) checkFiles(names []string) error {
	var faults []error
	for _, name := range names {
		if name == stdinName {
			continue
		}
		switch info, err := os.Stat(name); {
		case err != nil:
			faults = append(faults, err)
		case info.IsDir():
			faults = append(faults, fmt.Errorf("%s is a folder; name the files in it", name))
		case info.Mode().IsRegular() && !f.lines:
			if err := checkSize(info.Size()); err != nil {
				faults = append(faults, fmt.Errorf("%s: %w", name, err))
			}
		}
	}
	return errors.Join(faults...)
}

func (f *sendFlags) sendFile(name string, stdin io.Reader, submit func(body []byte) error) error {
	read := readWhole
	if f.lines {
		read = readLines
	}
	return readNamed(name, stdin, func(input io.Reader) error { return read(input, submit) })
}
