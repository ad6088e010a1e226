package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gantry/gantry/broker"
)

var errTooLarge = fmt.Errorf(
	"the body is too large (the limit is %d MiB); put the file where the worker can fetch it, and send its URL", broker.MaxSendSize>>20)

func checkSize(size int64) error {
	switch {
	case size == 0:
		return errors.New("it is empty, and a job needs a body")
	case size > broker.MaxSendSize:
		return errTooLarge
	}
	return nil
}

// readNamed gives read a file or standard input, and names that in its error.
func readNamed(name string, stdin io.Reader, read func(input io.Reader) error) error {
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
	if err := read(input); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// countLines returns how many jobs readLines will make of the inputs, or 0 if one of them can be read only once.
func countLines(names []string, stdin io.Reader) (lines int) {
	for _, name := range names {
		if info, err := os.Stat(name); name != stdinName && (err != nil || !info.Mode().IsRegular()) {
			return 0 // Even opening a named pipe would disturb its writer.
		}
		err := readNamed(name, stdin, func(input io.Reader) error {
			file, ok := input.(*os.File)
			if !ok || !isRegularFile(file) {
				return errors.ErrUnsupported
			}
			start, err := file.Seek(0, io.SeekCurrent)
			if err != nil {
				return err
			}
			return readLines(io.NewSectionReader(file, start, math.MaxInt64-start), func([]byte) error { lines++; return nil })
		})
		if err != nil {
			return 0
		}
	}
	return lines
}

// readWhole submits the input as one body, byte for byte.
func readWhole(input io.Reader, submit func(body []byte) error) error {
	body, err := io.ReadAll(io.LimitReader(input, broker.MaxSendSize+1))
	if err != nil {
		return err
	}
	if err := checkSize(int64(len(body))); err != nil {
		return err
	}
	return submit(body)
}

// readLines submits each line that is not blank as it arrives, as UTF-8 and
// without its ending.
func readLines(input io.Reader, submit func(body []byte) error) error {
	lines := bufio.NewScanner(transform.NewReader(input, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, broker.MaxSendSize+len("\r\n"))
	number := 1
	for ; lines.Scan(); number++ {
		// Files that were joined with cat have a byte order mark each.
		line := bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF"))
		var err error
		switch {
		case len(bytes.TrimSpace(line)) == 0:
		case !utf8.Valid(line), bytes.IndexByte(line, 0) >= 0:
			err = errors.New("this is not UTF-8 text; save the file as UTF-8, or send it whole without --lines")
		case bytes.IndexByte(line, '\r') >= 0:
			err = errors.New("a carriage return stands alone; save the file with LF or CRLF line endings")
		default:
			err = submit(bytes.Clone(line))
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d: %w", number, errTooLarge)
	}
	return lines.Err()
}
