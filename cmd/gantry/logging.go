package main

import (
	"io"
	"log/slog"
	"os"

	"github.com/spf13/pflag"
	"golang.org/x/term"
)

// logFlags say how the engine logs.
type logFlags struct{ level, format string }

func (f *logFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.level, "log-level", "info", "debug, info, warn or error")
	flags.StringVar(&f.format, "log-format", "auto", "text, json, or auto for text on a terminal and JSON otherwise")
}

func (f *logFlags) logger(output io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(f.level)) != nil {
		return nil, usagef("--log-level %q is not debug, info, warn or error", f.level)
	}
	options := &slog.HandlerOptions{Level: level}
	switch {
	case f.format == "text", f.format == "auto" && isTerminal(output):
		return slog.New(slog.NewTextHandler(output, options)), nil
	case f.format == "json", f.format == "auto":
		return slog.New(slog.NewJSONHandler(output, options)), nil
	default:
		return nil, usagef("--log-format %q is not text, json or auto", f.format)
	}
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
