package worker

import (
	"fmt"
	"io"
	"strings"
)

// resultSink writes a job's result. It keeps the first error and drops what
// follows, so that a fault of the engine is not taken for one of the worker.
type resultSink struct {
	result  io.Writer
	onError func(error) // may be nil
	err     error
}

func (s *resultSink) Write(data []byte) (int, error) {
	if s.err != nil {
		return len(data), nil
	}
	if _, err := s.result.Write(data); err != nil {
		s.err = fmt.Errorf("cannot keep the result: %w", err)
		if s.onError != nil {
			s.onError(s.err)
		}
	}
	return len(data), nil
}

const tailSize = 2 << 10

// tail keeps the end of a command's standard error, where the reason for a
// failure usually is.
type tail struct {
	data []byte
	cut  bool
}

func (t *tail) Write(data []byte) (int, error) {
	t.data = append(t.data, data...)
	if extra := len(t.data) - tailSize; extra > 0 {
		t.data, t.cut = t.data[:copy(t.data, t.data[extra:])], true
	}
	return len(data), nil
}

// suffix returns the text ready to end an error message, or "" if there is none.
func (t *tail) suffix() string {
	text := strings.TrimSpace(strings.ToValidUTF8(strings.ReplaceAll(string(t.data), "\x00", ""), "?"))
	switch {
	case text == "":
		return ""
	case t.cut:
		return ": ..." + text
	default:
		return ": " + text
	}
}
