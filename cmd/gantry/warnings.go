package main

import (
	"context"
	"log/slog"
)

// warningsTo returns a logger that passes each warning on as a sentence.
func warningsTo(report func(text string)) *slog.Logger { return slog.New(warningHandler(report)) }

type warningHandler func(text string)

func (warningHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}
func (h warningHandler) WithAttrs([]slog.Attr) slog.Handler { return h }
func (h warningHandler) WithGroup(string) slog.Handler      { return h }

func (h warningHandler) Handle(_ context.Context, record slog.Record) error {
	text := record.Message
	for detail := range record.Attrs {
		text += " (" + detail.Value.String() + ")"
	}
	h(text)
	return nil
}
