package template

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/expr-lang/expr/ast"
)

// maxIndex bounds the list that is made to hold one item of a large one.
const maxIndex = 10_000

// jsonPath leads from the top of a JSON text to one value.
type jsonPath []jsonStep

// jsonStep is an index, or a key if index is -1.
type jsonStep struct {
	key   string
	index int
}

func stepOf(property ast.Node) (step jsonStep, fixed bool) {
	switch property := property.(type) {
	case *ast.StringNode:
		return jsonStep{key: property.Value, index: -1}, true
	case *ast.IntegerNode:
		return jsonStep{index: property.Value}, property.Value <= maxIndex
	default:
		return jsonStep{}, false
	}
}

func (p jsonPath) key() string { return fmt.Sprintf("%#v", p) }

// graft puts a value into a tree at the path, and returns the tree.
func (p jsonPath) graft(tree, value any) any {
	if _, isLarge := tree.(large); isLarge {
		return tree
	}
	if len(p) == 0 {
		return value
	}
	if step := p[0]; step.index >= 0 {
		list, _ := tree.([]any)
		list = append(list, make([]any, max(step.index+1-len(list), 0))...)
		list[step.index] = p[1:].graft(list[step.index], value)
		return list
	}
	object, isObject := tree.(map[string]any)
	if !isObject {
		object = map[string]any{}
	}
	object[p[0].key] = p[1:].graft(object[p[0].key], value)
	return object
}

// findPart returns the value at a path: nil if there is none, and a [large] if it is one.
func findPart(text *io.SectionReader, path jsonPath) (any, error) {
	start, end, err := newScanner(text).find(path)
	if err != nil || start == end {
		return nil, err
	}
	part := make([]byte, min(end-start, maxParsed))
	if _, err := text.ReadAt(part, start); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch {
	case end-start <= maxParsed:
		return parseJSON(part)
	case part[0] == '"':
		return large{write: func(to io.Writer) error { return unquote(to, io.NewSectionReader(text, start+1, end-start-2)) }}, nil
	default:
		return large{isJSON: true, write: copier(io.NewSectionReader(text, start, end-start))}, nil
	}
}

// unquote decodes the inside of a valid JSON string.
func unquote(to io.Writer, inside io.Reader) error {
	from, buffer := bufio.NewReaderSize(inside, 64<<10), bufio.NewWriterSize(to, 64<<10)
	for {
		plain, err := from.ReadSlice('\\')
		if err == nil {
			plain = plain[:len(plain)-1]
		}
		if _, err := buffer.Write(plain); err != nil {
			return err
		}
		switch {
		case err == nil:
			_, _ = buffer.WriteRune(readEscape(from)) // The next write reports an error.
		case errors.Is(err, io.EOF):
			return buffer.Flush()
		case !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
}

// readEscape reads what follows a backslash.
func readEscape(from *bufio.Reader) rune {
	text, _ := from.Peek(len(`uD83D\uDE00`)) // There may be less.
	if len(text) < len("u0000") || text[0] != 'u' {
		c, _ := from.ReadByte()
		if i := strings.IndexByte("bfnrt", c); i >= 0 {
			c = "\b\f\n\r\t"[i]
		}
		return rune(c)
	}
	code := func(digits []byte) rune {
		number, _ := strconv.ParseUint(string(digits), 16, 16)
		return rune(number)
	}
	r, length := code(text[1:5]), len("u0000")
	if len(text) == len(`uD83D\uDE00`) && string(text[5:7]) == `\u` {
		if pair := utf16.DecodeRune(r, code(text[7:])); pair != unicode.ReplacementChar {
			r, length = pair, len(text)
		}
	}
	_, _ = from.Discard(length)
	return r
}
