package template

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

var indexPath = jsonPath{{key: "index", index: -1}}

// ErrIndex means that the elements of a list do not say clearly which item each is for.
var ErrIndex = errors.New("the elements' index fields do not number each of them once, from 0 or from 1")

// Reader is a [*Template] or a [*Condition] that reads an [Answer].
type Reader interface{ jsonPaths() []jsonPath }

func (c *Condition) jsonPaths() []jsonPath { return c.expression.jsonPaths() }

func (t *Template) jsonPaths() (paths []jsonPath) {
	for _, part := range t.parts {
		if part.expression != nil {
			paths = append(paths, part.expression.jsonPaths()...)
		}
	}
	return paths
}

// List takes the answer to a batch apart. It knows all that will be asked of
// the answer and its elements, so one scan finds it.
type List struct {
	// The list is at path, in the answer or else in what computed makes of it.
	path     jsonPath
	computed *Template
	// These start at the answer, at the list and at an element.
	ofAnswer, ofList, ofElement []jsonPath
	byPosition                  bool
}

// NewList finds the list with pick, or takes the whole answer if that is nil.
func NewList(pick *Template, ofAnswer, ofElement []Reader, byPosition bool) *List {
	l := &List{ofElement: []jsonPath{indexPath}, computed: pick, byPosition: byPosition}
	if pick != nil {
		ofAnswer = append(slices.Clip(ofAnswer), pick)
	}
	if pick != nil && pick.Sole() {
		if path, plain := pick.parts[0].expression.plainPath(); plain {
			l.path, l.computed = path, nil
		}
	}
	for _, reader := range ofAnswer {
		l.ofAnswer = append(l.ofAnswer, reader.jsonPaths()...)
	}
	for _, reader := range ofElement {
		l.ofElement = append(l.ofElement, reader.jsonPaths()...)
	}
	for _, path := range l.ofElement {
		l.ofList = append(l.ofList, slices.Concat(l.path, jsonPath{everyItem}, path))
	}
	if l.computed == nil {
		l.ofAnswer = append(l.ofAnswer, l.ofList...)
	}
	return l
}

// Expect readies an answer, before anything reads it.
func (l *List) Expect(answer *Answer) { answer.sought, answer.inBatch = l.ofAnswer, true }

// Split returns the element for each of count items, with the answer's status and headers.
func (l *List) Split(answer *Answer, count int) ([]*Answer, error) {
	list, err := l.find(answer)
	switch {
	case err != nil:
		return nil, err
	case list == nil || list.first != '[':
		return nil, errors.New("that is not a list")
	case list.count != count:
		return nil, fmt.Errorf("the list's length is %d, and the batch's is %d", list.count, count)
	}
	places, err := l.places(list)
	if err != nil {
		return nil, err
	}
	elements := make([]*Answer, count)
	for position, place := range places {
		element := list.members[jsonStep{index: position}]
		elements[place] = &Answer{Status: answer.Status, Header: answer.Header, Body: element.text, outline: element, sought: l.ofElement, inBatch: true}
	}
	return elements, nil
}

func (l *List) find(answer *Answer) (*outline, error) {
	if l.computed != nil {
		var text bytes.Buffer
		if err := l.computed.Write(&text, answer); err != nil {
			return nil, err
		}
		answer = &Answer{Body: io.NewSectionReader(bytes.NewReader(text.Bytes()), 0, int64(text.Len()))}
	}
	root, err := answer.scan(l.ofList)
	if err != nil {
		return nil, err
	}
	return root.at(l.path), nil
}

// places gives the item that each element is for: that at its position, unless
// any has an index. Then all must, since a guess could give one another's element.
func (l *List) places(list *outline) ([]int, error) {
	var positions, indexes []int
	for position := range list.count {
		positions = append(positions, position)
		field := list.members[jsonStep{index: position}].at(indexPath)
		if field == nil || field.first == 'n' || l.byPosition || list.count == 1 {
			continue
		}
		value, err := field.parse()
		if err != nil {
			return nil, err
		}
		index, isInteger := value.(int)
		if !isInteger {
			return nil, ErrIndex
		}
		indexes = append(indexes, index)
	}
	if indexes == nil {
		return positions, nil
	}
	if slices.Min(indexes) == 1 {
		for i := range indexes {
			indexes[i]--
		}
	}
	if !slices.Equal(slices.Sorted(slices.Values(indexes)), positions) {
		return nil, ErrIndex
	}
	return indexes, nil
}
