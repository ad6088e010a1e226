package main

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/gantry/gantry/config"
)

const settingsFile = "gantry.yaml"

//go:embed init.yaml.tmpl
var starterText string

// starter is what init.yaml.tmpl is filled with.
type starter struct {
	Schema, Worker       string
	HasInput, HasDeliver bool
}

const plainWorker = `worker:
  # A program that gets each job on standard input, and prints the result.
  # For a server, put this in its place: http: {url: "http://127.0.0.1:9000/parse"}
  command: [cat]
  timeout: 15m`

type initFlags struct {
	output            string
	force, full, json bool
}

func newInitCommand() *cobra.Command {
	var given initFlags
	command := &cobra.Command{
		Use:   "init [PRESET]",
		Short: "Write a settings file to start from",
		Long: `Write a short, commented settings file that works with the embedded broker, and
beside it the schema by which editors complete its keys.

The presets are: ` + strings.Join(config.Presets(), ", ") + ".",
		Example: `  gantry init
  gantry init mineru -o parser.yaml
  gantry init mineru --full -o -`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: config.Presets(),
		RunE:      given.run,
	}
	flags := command.Flags()
	flags.StringVarP(&given.output, "output", "o", settingsFile, "the `file` to write, or - for standard output")
	flags.BoolVar(&given.force, "force", false, "overwrite files that exist")
	flags.BoolVar(&given.full, "full", false, "write the whole preset in place of its name")
	flags.BoolVar(&given.json, "json", false, "print the names of the files as JSON")
	return command
}

func (f *initFlags) run(command *cobra.Command, arguments []string) (err error) {
	if err := refuseEmpty(command.Flags(), "output"); err != nil {
		return err
	}
	filling := starter{Worker: plainWorker}
	if len(arguments) > 0 {
		if filling, err = presetStarter(strings.ToLower(arguments[0]), f.full); err != nil {
			return err
		}
	} else if f.full {
		return usagef("--full needs a preset: %s", strings.Join(config.Presets(), ", "))
	}
	if f.output == stdinName && f.json {
		return usagef("give --json or -o -, not both")
	} else if f.output == stdinName {
		return filling.write(command.OutOrStdout())
	}

	filling.Schema = schemaFile
	if err := f.create(f.output, filling.write); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists; name another file with -o, or overwrite it with --force", f.output)
	} else if err != nil {
		return err
	}
	schemaPath := filepath.Join(filepath.Dir(f.output), schemaFile)
	err = f.create(schemaPath, func(file io.Writer) error {
		_, err := io.WriteString(file, config.Schema())
		return err
	})
	if errors.Is(err, fs.ErrExist) {
		command.PrintErrf("Kept %s; 'gantry schema' prints the current one.\n", printable(schemaPath))
	} else if err != nil {
		return err
	}
	if f.json {
		return printJSON(command.OutOrStdout(), map[string]string{"settings": f.output, "schema": schemaPath})
	}
	command.PrintErrf("Wrote %s. Next:\n  gantry check -c %[1]s\n  gantry run -c %[1]s\n", printable(shellWord(f.output)))
	return nil
}

func (f *initFlags) create(path string, write func(io.Writer) error) error {
	existing := os.O_EXCL
	if f.force {
		existing = os.O_TRUNC
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|existing, 0o666) //nolint:gosec // The user names the file, and it holds no secret.
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

func (s starter) write(to io.Writer) error {
	return template.Must(template.New("").Delims("{%", "%}").Parse(starterText)).Execute(to, s)
}

func presetStarter(name string, full bool) (starter, error) {
	text, known := config.PresetText(name)
	if !known {
		return starter{}, usagef("there is no preset %q; the presets are %s", name, strings.Join(config.Presets(), ", "))
	}
	var preset struct {
		Worker struct {
			Targets               []string
			Input, Deliver, Batch any
		}
	}
	if err := yaml.Unmarshal(text, &preset); err != nil {
		return starter{}, err
	}
	filling := starter{Worker: strings.TrimSpace(string(text)), HasInput: preset.Worker.Input != nil, HasDeliver: preset.Worker.Deliver != nil}
	filling.HasInput = filling.HasInput || preset.Worker.Batch != nil // A batch fetches no files, so none is suggested.
	if full {
		return filling, nil
	}
	var short strings.Builder
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(line, "#") {
			break
		}
		short.WriteString(line)
	}
	fmt.Fprintf(&short, "worker:\n  preset: %s # keys here amend it; to see it whole: gantry init %[1]s --full -o -", name)
	if targets := preset.Worker.Targets; len(targets) > 0 {
		fmt.Fprintf(&short, "\n  targets: [%s]", strings.Join(quoted(targets), ", "))
	}
	filling.Worker = short.String()
	return filling, nil
}
