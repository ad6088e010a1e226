package template

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"
)

var errNotText = errors.New("the value is not UTF-8 text; send a file as input.base64 or result.base64")

// JSON is a JSON text whose strings are templates. A string that is exactly one
// expression takes that expression's type.
type JSON struct {
	// Each leaf follows the piece of fixed text with its index, and one piece ends the text.
	pieces [][]byte
	leaves []*Template
}

// ParseJSON compiles source.
func ParseJSON(source string) (*JSON, error) {
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(source)); err != nil {
		return nil, errors.New("this is not JSON")
	}
	text, j := compact.Bytes(), &JSON{}
	tokens := json.NewDecoder(bytes.NewReader(text))
	tokens.UseNumber()
	for done, before := 0, 0; ; before = int(tokens.InputOffset()) {
		token, err := tokens.Token()
		if err != nil {
			j.pieces = append(j.pieces, text[done:])
			return j, nil //nolint:nilerr // The text is valid, so this is its end.
		}
		leaf, isString := token.(string)
		end := int(tokens.InputOffset())
		if isKey := end < len(text) && text[end] == ':'; !isString || isKey {
			continue
		}
		parsed, err := Parse(leaf)
		if err != nil {
			return nil, err
		}
		start := before + bytes.IndexByte(text[before:], '"')
		j.pieces, j.leaves, done = append(j.pieces, text[done:start]), append(j.leaves, parsed), end
	}
}

// Uses reports whether an expression reads one of the job's names.
func (j *JSON) Uses(name string) bool {
	return slices.ContainsFunc(j.leaves, func(leaf *Template) bool { return leaf.Uses(name) })
}

// Write renders the text. If lenient, a leaf that the job cannot fill is null.
func (j *JSON) Write(to io.Writer, scope Source, lenient bool) error {
	for i, piece := range j.pieces {
		if _, err := to.Write(piece); err != nil || i == len(j.leaves) {
			return err
		}
		if err := writeLeaf(to, j.leaves[i], scope, lenient); err != nil {
			return err
		}
	}
	return nil
}

func writeLeaf(to io.Writer, leaf *Template, scope Source, lenient bool) error {
	if lenient && leaf.Write(io.Discard, scope) != nil {
		return writeJSON(to, nil)
	}
	if !leaf.Sole() {
		return writeJSON(to, large{write: func(to io.Writer) error { return leaf.Write(to, scope) }})
	}
	value, err := leaf.Value(scope)
	if err != nil {
		return err
	}
	if err := writeJSON(to, value); err != nil {
		return leaf.parts[0].expression.blame(err)
	}
	return nil
}

// writeJSON is json.Marshal for values that may hold a [content].
func writeJSON(to io.Writer, value any) error {
	switch value := value.(type) {
	case fileName:
		return value.writeJSON(to)
	case string:
		return writeJSON(to, large{write: func(to io.Writer) error { _, err := io.WriteString(to, value); return err }})
	case large:
		if value.isJSON {
			return writeUTF8(to, value.write)
		}
		return writeSequence(to, `""`, 1, func(int) error { return writeUTF8(stringEscaper{to}, value.write) })
	case []any:
		return writeSequence(to, "[]", len(value), func(i int) error { return writeJSON(to, value[i]) })
	case map[string]any:
		keys := slices.Sorted(maps.Keys(value))
		return writeSequence(to, "{}", len(keys), func(i int) error {
			if err := writeJSON(to, keys[i]); err != nil {
				return err
			}
			if _, err := io.WriteString(to, ":"); err != nil {
				return err
			}
			return writeJSON(to, value[keys[i]])
		})
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Errorf("a %T cannot be written as text", value)
	}
	_, err := to.Write(bytes.TrimSuffix(text.Bytes(), []byte("\n")))
	return err
}

func writeSequence(to io.Writer, brackets string, count int, item func(i int) error) error {
	_, err := io.WriteString(to, brackets[:1])
	for i := 0; i < count && err == nil; i++ {
		if i > 0 {
			_, err = io.WriteString(to, ",")
		}
		if err == nil {
			err = item(i)
		}
	}
	if err == nil {
		_, err = io.WriteString(to, brackets[1:])
	}
	return err
}

// writeUTF8 refuses other bytes, which a JSON reader would silently replace.
func writeUTF8(to io.Writer, write func(io.Writer) error) error {
	checked := transform.NewWriter(to, encoding.UTF8Validator)
	err := write(checked)
	if err == nil {
		err = checked.Close()
	}
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		return errNotText
	}
	return err
}

// stringEscaper writes the inside of a JSON string.
type stringEscaper struct{ to io.Writer }

var escapes = func() (table [256][]byte) {
	for c := range byte(' ') {
		table[c] = fmt.Appendf(nil, `\u%04x`, c)
	}
	for i, c := range []byte("\n\r\t\"\\") {
		table[c] = []byte{'\\', `nrt"\`[i]}
	}
	return table
}()

// plainLength counts the leading bytes that stand for themselves in a JSON string.
func plainLength(data []byte) int {
	for i, c := range data {
		if c < ' ' || c == '"' || c == '\\' {
			return i
		}
	}
	return len(data)
}

func (e stringEscaper) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		plain := plainLength(rest)
		_, err := e.to.Write(rest[:plain])
		if rest = rest[plain:]; err == nil && len(rest) > 0 {
			_, err = e.to.Write(escapes[rest[0]])
			rest = rest[1:]
		}
		if err != nil {
			return 0, err
		}
	}
	return len(data), nil
}
