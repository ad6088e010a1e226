package template

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
)

// maxParsed is the most of an answer that is held in memory as one value.
const maxParsed = 1 << 20

// ErrTooLarge means that an expression looks into a part of an answer that is
// too large to hold.
var ErrTooLarge = errors.New("it looks into a part of the answer that is over 1 MiB; name a smaller part, as in json.files[0].status")

// answerNames is what an expression can say about an [Answer].
type answerNames struct {
	Status int `expr:"status"`
	// Headers has its names in lower case.
	Headers map[string]string `expr:"headers"`
	// Body is cut at maxParsed.
	Body string `expr:"body"`
	JSON any    `expr:"json"`
}

// Answer is an HTTP response, or a command's exit status and standard error, as
// expressions see it. Of a large body it reads only the parts that they name.
type Answer struct {
	Status int
	Header http.Header
	Body   *io.SectionReader

	whole    any
	wholeErr error
	parsed   bool
	// outline is of the paths in sought, and nil until the body is scanned for them.
	outline *outline
	sought  []jsonPath
	scanErr error
	// inBatch has even a small body scanned and not parsed, and its parts copied as they are written.
	inBatch bool
}

// Head returns the start of the body, up to 1 MiB, and whether that is all of it.
func (a *Answer) Head() (head []byte, whole bool, err error) {
	head = make([]byte, min(a.Body.Size(), maxParsed))
	_, err = io.ReadFull(io.NewSectionReader(a.Body, 0, maxParsed), head)
	return head, a.Body.Size() <= maxParsed, err
}

func (a *Answer) evaluate(e *expression) (any, error) {
	if path, plain := e.plainPath(); plain && a.inBatch {
		if root, err := a.scan(e.jsonPaths()); err == nil && root.at(path).holdsNumbers() {
			return root.at(path).verbatim(), nil
		}
	}
	names := answerNames{Status: a.Status, Headers: map[string]string{}}
	for name := range a.Header {
		names.Headers[strings.ToLower(name)] = a.Header.Get(name)
	}
	if e.uses("body") {
		head, _, err := a.Head()
		if err != nil {
			return nil, err
		}
		names.Body = string(head)
	}
	var (
		holdsLarge bool
		notJSON    error
	)
	if e.uses("json") {
		names.JSON, holdsLarge, notJSON = a.jsonFor(e)
	}
	// A body that is not JSON matters only if the expression gets as far as json.
	value, err := e.run(names)
	switch {
	case err != nil && notJSON != nil:
		return nil, e.blame(notJSON)
	case err != nil && holdsLarge:
		return nil, e.blame(ErrTooLarge)
	}
	return value, err
}

func (a *Answer) jsonFor(e *expression) (value any, holdsLarge bool, err error) {
	if a.Body.Size() <= maxParsed && !a.inBatch {
		if !a.parsed {
			var head []byte
			if head, _, a.wholeErr = a.Head(); a.wholeErr == nil {
				a.whole, a.wholeErr = parseJSON(head)
			}
			a.parsed = true
		}
		return a.whole, false, a.wholeErr
	}
	paths := e.jsonPaths()
	root, err := a.scan(paths)
	if err != nil {
		return nil, false, err
	}
	return root.value(paths)
}

// scan reads the body again only for a path that is new.
func (a *Answer) scan(paths []jsonPath) (*outline, error) {
	for _, path := range paths {
		if !slices.ContainsFunc(a.sought, func(known jsonPath) bool { return slices.Equal(known, path) }) {
			a.sought, a.outline = append(slices.Clip(a.sought), path), nil
		}
	}
	if a.outline == nil && a.scanErr == nil {
		a.outline, a.scanErr = newScanner(a.Body).find(a.sought)
	}
	return a.outline, a.scanErr
}

// Condition is a test of an [Answer].
type Condition struct{ expression *expression }

// ParseCondition compiles one expression, with or without braces around it.
func ParseCondition(source string) (*Condition, error) {
	source = strings.TrimSpace(source)
	if strings.HasPrefix(source, "{{") && strings.HasSuffix(source, "}}") {
		source = source[len("{{") : len(source)-len("}}")]
	}
	compiled, err := compile(source, answerNames{}, expr.AsBool())
	if err != nil {
		return nil, err
	}
	return &Condition{compiled}, nil
}

// IsCatchAll reports whether the condition leaves the status out and holds for an
// answer that says nothing, as json.state != 'ok' does.
func (c *Condition) IsCatchAll() bool {
	holds, _ := c.Holds(&Answer{Body: io.NewSectionReader(strings.NewReader("{}"), 0, int64(len("{}")))})
	return holds && !c.expression.uses("status")
}

// Holds reports whether an answer meets the condition.
func (c *Condition) Holds(answer *Answer) (bool, error) {
	value, err := answer.evaluate(c.expression)
	if err != nil {
		return false, err
	}
	holds, ok := value.(bool)
	if !ok {
		return false, c.expression.blame(errors.New("the result is not true or false"))
	}
	return holds, nil
}
