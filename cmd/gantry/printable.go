package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

// steersTerminal reports whether a character would do more than stand there.
func steersTerminal(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// escaper writes such characters, and bytes that are not UTF-8, as Go escapes.
type escaper struct {
	transform.NopResetter
	// kept lists the control characters that pass.
	kept string
}

// Transform implements [transform.Transformer].
func (e escaper) Transform(into, from []byte, atEOF bool) (written, read int, err error) {
	for read < len(from) {
		if !atEOF && !utf8.FullRune(from[read:]) {
			return written, read, transform.ErrShortSrc
		}
		r, size := utf8.DecodeRune(from[read:])
		shown := from[read : read+size]
		if r == utf8.RuneError && size == 1 || steersTerminal(r) && !strings.ContainsRune(e.kept, r) {
			shown = []byte(strings.Trim(strconv.QuoteToASCII(string(shown)), `"`))
		}
		if written+len(shown) > len(into) {
			return written, read, transform.ErrShortDst
		}
		written += copy(into[written:], shown)
		read += size
	}
	return written, read, nil
}

// printable makes text from a message or a worker one harmless line.
func printable(text string) string {
	shown, _, _ := transform.String(escaper{}, text) // The escaper takes any input.
	return shown
}

// printableLines is printable, but keeps lines and tabs.
func printableLines(text string) string {
	shown, _, _ := transform.String(escaper{kept: "\n\t"}, text)
	return shown
}

// resultOutput passes bytes as they are to a file or a pipe, and escaped to a
// terminal. Closing it leaves the output open.
func resultOutput(output io.Writer) io.WriteCloser {
	if bar, ok := output.(*progress); isTerminal(output) || ok && isTerminal(bar.results) {
		return transform.NewWriter(output, escaper{kept: "\n\t"})
	}
	return transform.NewWriter(output, transform.Nop)
}

func printJSON(output io.Writer, value any) error {
	encoded, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return printEncoded(output, encoded)
}

// printEncoded also escapes the control characters that JSON would let through.
func printEncoded(output io.Writer, encoded []byte) error {
	var text strings.Builder
	for _, r := range string(encoded) {
		if r != '\n' && steersTerminal(r) {
			fmt.Fprintf(&text, `\u%04x`, r)
		} else {
			text.WriteRune(r)
		}
	}
	_, err := fmt.Fprintln(output, text.String())
	return err
}
