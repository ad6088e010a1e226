package main

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gantry/gantry/internal/terms"
	"github.com/gantry/gantry/server"
)

const stdinName = "-"

type sendFlags struct {
	tag, group, priority    string
	delay, at, expires, key string
	properties              []string
	lines, wait             bool
	json, noProgress        bool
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
	flags.BoolVar(&given.json, "json", false, "print a line of JSON per job: its id, or with --wait its end and result")
	flags.BoolVar(&given.noProgress, "no-progress", false, "draw no progress bar on a terminal")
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

	bar := newProgress(command, !f.noProgress)
	defer bar.clear()
	ids, err := f.sendAll(command, engine, bar, lane, files)
	bar.clear()
	switch {
	case err != nil && len(ids) > 0:
		for i := 0; f.wait && i < len(ids); i++ {
			command.PrintErrln("Sent", printable(ids[i]))
		}
		return fmt.Errorf("%w (jobs sent before this: %d)", err, len(ids))
	case err != nil:
		return err
	case len(ids) == 0:
		command.PrintErrln("Nothing was sent: the input has no lines.")
	case f.wait:
		follower := &waiter{api: engine, lane: lane, bar: bar, notices: command.ErrOrStderr(), json: f.json}
		return follower.printResults(command.Context(), ids, timeout)
	}
	return nil
}

// sendAll returns the ids of the jobs that were taken, also with an error.
func (f *sendFlags) sendAll(command *cobra.Command, engine *client, bar *progress, lane string, files []string) (ids []string, err error) {
	read, total := readWhole, len(files)
	if f.lines {
		if read = readLines; bar.enabled() {
			total = countLines(files, command.InOrStdin())
		}
	}
	// A bar would be in the way of someone who types the input.
	counting := total != 1 && (!slices.Contains(files, stdinName) || !isTerminal(command.InOrStdin()))
	submit := func(body []byte) error {
		id, err := engine.submit(command.Context(), lane, f.query(), body)
		if err != nil {
			return err
		}
		switch ids = append(ids, id); {
		case f.wait:
		case f.json:
			err = printJSONLine(bar, server.Submitted{ID: id})
		default:
			_, err = fmt.Fprintln(bar, id)
		}
		if counting && total > 0 {
			bar.show("Sending", len(ids), total)
		} else if counting {
			bar.show("Sent "+counted(len(ids)), 0, 0)
		}
		return err
	}
	for i := 0; i < len(files) && err == nil; i++ {
		err = readNamed(files[i], command.InOrStdin(), func(input io.Reader) error { return read(input, submit) })
	}
	return ids, err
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
