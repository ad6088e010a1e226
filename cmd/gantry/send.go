package main

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"

	"github.com/spf13/cobra"
)

const stdinName = "-"

type sendFlags struct {
	tag, group string
	lines      bool
	engine     clientFlags
}

func newSendCommand() *cobra.Command {
	var given sendFlags
	command := &cobra.Command{
		Use:   "send LANE [FILE...]",
		Short: "Submit files or standard input as jobs",
		Long: `Submit each file as a job, or standard input if there is none, and print the
jobs' ids in order. It stops at the first job that is not taken.`,
		Example: `  gantry send urgent report.pdf
  echo '{"path": "a.pdf"}' | gantry send bulk
  gantry send bulk --lines jobs.jsonl`,
		RunE: given.run,
	}
	flags := command.Flags()
	flags.BoolVar(&given.lines, "lines", false, "make a job of each line that is not blank")
	flags.StringVar(&given.tag, "tag", "", "the messages' tag")
	flags.StringVar(&given.group, "group", "", "the message group, on a FIFO topic")
	given.engine.register(flags)
	return command
}

func (f *sendFlags) run(command *cobra.Command, arguments []string) error {
	if len(arguments) == 0 || arguments[0] == "" {
		return usagef("name a lane, as in 'gantry send bulk report.pdf'")
	}
	lane, files := arguments[0], arguments[1:]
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

	sent := 0
	submit := func(body []byte) error {
		id, err := engine.submit(command.Context(), lane, f.query(), body)
		if err != nil {
			return err
		}
		sent++
		_, err = fmt.Fprintln(command.OutOrStdout(), id)
		return err
	}
	for _, name := range files {
		if err := f.sendFile(name, command.InOrStdin(), submit); err != nil && sent > 0 {
			return fmt.Errorf("%w (jobs sent before this: %d)", err, sent)
		} else if err != nil {
			return err
		}
	}
	if sent == 0 {
		command.PrintErrln("Nothing was sent: the input has no lines.")
	}
	return nil
}

func (f *sendFlags) query() url.Values {
	query := url.Values{}
	for name, value := range map[string]string{"tag": f.tag, "group": f.group} {
		if value != "" {
			query.Set(name, value)
		}
	}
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
	input := stdin
	if name == stdinName {
		name = "standard input"
	} else {
		file, err := os.Open(name) //nolint:gosec // The user names the file.
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		input = file
	}
	read := readWhole
	if f.lines {
		read = readLines
	}
	if err := read(input, submit); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
