package procgroup

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

const (
	// maxBuffered is the most that a pipe can hold.
	maxBuffered = 1 << 20
	// strayWait is how long to wait for output once the group is gone. Only a
	// daemon that has left the group keeps a pipe open that long.
	strayWait = 200 * time.Millisecond
)

// streams are a program's standard input and outputs. Package exec would wait
// for every child that holds them before it let us kill those children.
type streams struct {
	childEnds []*os.File
	input     *os.File
	outputs   []*os.File
	copying   sync.WaitGroup
}

func connect(process *exec.Cmd, command Command) (*streams, error) {
	s := &streams{}
	var inErr, outErr, errErr error
	process.Stdin, inErr = s.feed(command.Stdin)
	process.Stdout, outErr = s.collect(command.Stdout)
	process.Stderr, errErr = s.collect(command.Stderr)
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		s.closeChildEnds()
		s.finish()
		return nil, err
	}
	return s, nil
}

func (s *streams) feed(data io.Reader) (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.childEnds, s.input = append(s.childEnds, reader), writer
	s.copying.Go(func() {
		_, _ = io.Copy(writer, data) // A program need not read its input.
		_ = writer.Close()
	})
	return reader, nil
}

func (s *streams) collect(into io.Writer) (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.childEnds, s.outputs = append(s.childEnds, writer), append(s.outputs, reader)
	s.copying.Go(func() {
		if _, err := io.Copy(into, reader); errors.Is(err, os.ErrDeadlineExceeded) {
			copyBuffered(into, reader)
		}
		_ = reader.Close()
	})
	return writer, nil
}

// copyBuffered takes what the group left in a pipe. The time limit is on reading
// alone, so that a slow writer loses nothing.
func copyBuffered(into io.Writer, pipe *os.File) {
	_ = pipe.SetReadDeadline(time.Now().Add(strayWait))
	rest, _ := io.ReadAll(io.LimitReader(pipe, maxBuffered))
	if len(rest) > 0 {
		_, _ = into.Write(rest)
	}
}

func (s *streams) closeChildEnds() {
	for _, end := range s.childEnds {
		_ = end.Close()
	}
}

// finish ends the copying, once the group is gone.
func (s *streams) finish() {
	if s.input != nil {
		_ = s.input.Close()
	}
	for _, output := range s.outputs {
		_ = output.SetReadDeadline(time.Now())
	}
	s.copying.Wait()
}
