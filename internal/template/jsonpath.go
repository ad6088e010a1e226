package template

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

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

// unquote decodes the inside of a valid JSON string, piece by piece.
func unquote(to io.Writer, inside io.Reader) error {
	pieces := bufio.NewScanner(inside)
	pieces.Buffer(make([]byte, 64<<10), 64<<10)
	pieces.Split(func(data []byte, atEnd bool) (int, []byte, error) {
		cut := len(data)
		if !atEnd {
			cut = lastBoundary(data)
		}
		if cut == 0 {
			return 0, nil, nil
		}
		return cut, data[:cut], nil
	})
	for quoted := []byte{'"'}; pieces.Scan(); {
		var text string
		quoted = append(append(quoted[:1], pieces.Bytes()...), '"')
		if err := json.Unmarshal(quoted, &text); err != nil {
			return err
		}
		if _, err := io.WriteString(to, text); err != nil {
			return err
		}
	}
	return pieces.Err()
}

// lastBoundary finds a late place that is inside no character, escape or surrogate pair.
func lastBoundary(data []byte) (cut int) {
	for i := 0; i+len(`\uD83D`) <= len(data); i++ {
		lowSurrogate := data[i] == '\\' && data[i+1] == 'u' && data[i+2]|0x20 == 'd' && strings.IndexByte("cdef", data[i+3]|0x20) >= 0
		if data[i]&0xC0 != 0x80 && (!lowSurrogate || i-cut > len(`\uD83D`)) {
			cut = i
		}
		if data[i] == '\\' && data[i+1] == 'u' {
			i += len(`uD83D`)
		} else if data[i] == '\\' {
			i++
		}
	}
	return cut
}
