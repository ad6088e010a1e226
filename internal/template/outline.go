package template

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
)

// outline is a JSON value that has been checked but not parsed, with those of
// its members that were looked for.
type outline struct {
	text    *io.SectionReader
	first   byte
	members map[jsonStep]*outline
	// count is of all its members, if any was looked for.
	count int
}

// add takes nil for a member that was not looked for.
func (o *outline) add(step jsonStep, member *outline) {
	if o.count++; member == nil {
		return
	}
	if o.members == nil {
		o.members = map[jsonStep]*outline{}
	}
	o.members[step] = member
}

// at returns nil if there is nothing at the path.
func (o *outline) at(path jsonPath) *outline {
	for _, step := range path {
		if o = o.members[step]; o == nil {
			return nil
		}
	}
	return o
}

// value parses what the paths name, and leaves the rest out.
func (o *outline) value(paths []jsonPath) (value any, holdsLarge bool, err error) {
	if o.first != '{' && o.first != '[' || slices.ContainsFunc(paths, func(path jsonPath) bool { return len(path) == 0 }) {
		value, err = o.parse()
		return value, o.text.Size() > maxParsed, err
	}
	object, list := map[string]any{}, []any{}
	for step, member := range o.members {
		rest := follow(paths, step)
		if rest == nil {
			continue
		}
		part, isLarge, err := member.value(rest)
		if err != nil {
			return nil, false, err
		}
		if holdsLarge = holdsLarge || isLarge; step.index < 0 {
			object[step.key] = part
		} else {
			list = append(list, make([]any, max(step.index+1-len(list), 0))...)
			list[step.index] = part
		}
	}
	if o.first == '[' {
		return list, holdsLarge, nil
	}
	return object, holdsLarge, nil
}

// parse gives a [large] for a value that is one.
func (o *outline) parse() (any, error) {
	switch size := o.text.Size(); {
	case size <= maxParsed:
		text, err := o.read()
		if err != nil {
			return nil, err
		}
		return parseJSON(text)
	case o.first == '"':
		return large{write: func(to io.Writer) error { return unquote(to, io.NewSectionReader(o.text, 1, size-2)) }}, nil
	default:
		return o.verbatim(), nil
	}
}

func (o *outline) read() ([]byte, error) {
	text := make([]byte, o.text.Size())
	_, err := io.ReadFull(io.NewSectionReader(o.text, 0, o.text.Size()), text)
	return text, err
}

// holdsNumbers reports whether there is a number, a list or an object.
func (o *outline) holdsNumbers() bool {
	return o != nil && (o.first == '{' || o.first == '[' || o.first == '-' || isDigit(o.first))
}

// verbatim keeps every digit, and drops only the indentation of a small value.
func (o *outline) verbatim() large {
	if o.text.Size() > maxParsed {
		return large{isJSON: true, write: copier(o.text)}
	}
	return large{isJSON: true, write: func(to io.Writer) error {
		text, err := o.read()
		if err == nil && bytes.IndexByte(text, '\n') >= 0 {
			var compact bytes.Buffer
			err = json.Compact(&compact, text)
			text = compact.Bytes()
		}
		if err == nil {
			_, err = to.Write(text)
		}
		return err
	}}
}
