package template

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gantry/gantry"
)

// jobNames is what an expression can say about a job.
type jobNames struct {
	ID      string    `expr:"id"`
	Lane    string    `expr:"lane"`
	Attempt int       `expr:"attempt"`
	Born    time.Time `expr:"born"`
	Tag     string    `expr:"tag"`
	Keys    []string  `expr:"keys"`
	// Values are of type any so that a missing property is nil, not "".
	Properties map[string]any `expr:"properties"`
	Body       string         `expr:"body"`
	JSON       any            `expr:"json"`
}

// Scope is one job as templates see it. Share it between that job's templates,
// on one goroutine: it parses the body once, and only if one of them asks.
type Scope struct {
	job     *gantry.Job
	names   jobNames
	parsed  bool
	jsonErr error
}

// NewScope returns the scope of a job.
func NewScope(job *gantry.Job) *Scope {
	return &Scope{job: job, names: jobNames{
		ID: job.ID, Lane: job.Lane, Attempt: job.Attempt, Born: job.Born.UTC(), Tag: job.Tag, Keys: job.Keys,
	}}
}

func (s *Scope) evaluate(e *expression) (any, error) {
	if e.usesBody && s.names.Body == "" {
		s.names.Body = string(s.job.Body)
	}
	if e.usesProperties && s.names.Properties == nil {
		s.names.Properties = make(map[string]any, len(s.job.Properties))
		for name, value := range s.job.Properties {
			s.names.Properties[name] = value
		}
	}
	if e.usesJSON && !s.parsed {
		s.names.JSON, s.jsonErr = parseJSON(s.job.Body)
		s.parsed = true
	}
	if e.usesJSON && s.jsonErr != nil {
		return nil, e.blame(s.jsonErr)
	}
	return e.run(s.names)
}

// parseJSON keeps the decoder's messages to itself, since they quote the body.
func parseJSON(body []byte) (any, error) {
	// The decoder would silently replace text in another encoding.
	if !utf8.Valid(body) {
		return nil, errors.New("the body is not JSON: it is not UTF-8 text")
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte("\uFEFF"))))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("the body is not JSON: it goes wrong at byte %d", syntax.Offset)
		}
		return nil, errors.New("the body is not JSON: it ends too soon")
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("the body is not JSON: more follows its first value")
	}
	return withNumbers(value), nil
}

// withNumbers makes numbers fit for arithmetic, except integers too long for
// an int: those are ids, and keep their digits.
func withNumbers(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			value[key] = withNumbers(item)
		}
	case []any:
		for i, item := range value {
			value[i] = withNumbers(item)
		}
	case json.Number:
		if whole, err := strconv.Atoi(value.String()); err == nil {
			return whole
		}
		if fraction, err := value.Float64(); err == nil && strings.ContainsAny(value.String(), ".eE") {
			return fraction
		}
	}
	return value
}
