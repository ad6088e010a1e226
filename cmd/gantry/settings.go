package main

import (
	"cmp"
	"errors"
	"log/slog"
	"os"

	"github.com/spf13/pflag"

	"github.com/gantry/gantry/config"
)

// settingsFlag names the file of a command that works from settings alone.
type settingsFlag struct{ file string }

func (f *settingsFlag) register(flags *pflag.FlagSet) {
	flags.StringVarP(&f.file, "config", "c", settingsFile, "the settings `file`")
}

func (f *settingsFlag) load() (config.Config, secrets, error) {
	settings, err := config.Load(f.file)
	if err != nil {
		return settings, secrets{}, err
	}
	text, err := os.ReadFile(f.file)
	return settings, newSecrets(config.Variables(text)), err
}

// inFile has an error about settings name their file.
func inFile(err error, file string) error {
	if faults, ok := errors.AsType[*config.Error](err); ok {
		faults.File = cmp.Or(faults.File, file)
	}
	return err
}

// inScratch gives use a temporary folder, and removes it afterwards.
func inScratch(use func(folder string) error) error {
	folder, err := os.MkdirTemp("", "gantry-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }() // It is the system's to clean up.
	return use(folder)
}

// quiet is the logger of a broker whose errors are reported anyway.
var quiet = slog.New(slog.DiscardHandler)
