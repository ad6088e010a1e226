package template

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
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

	Target   string    `expr:"target"`
	Batch    []any     `expr:"batch"`
	Slice    sliceName `expr:"slice"`
	Input    fileName  `expr:"input"`
	Response responses `expr:"response"`
	State    string    `expr:"state"`
	Error    string    `expr:"error"`
	Result   fileName  `expr:"result"`
}

// sliceName's numbers are nil for a file that has no pages.
type sliceName struct {
	First any `expr:"first"`
	Last  any `expr:"last"`
	Pages any `expr:"pages"`
	// Range is "1-5", or empty.
	Range string `expr:"range"`
}

type responses struct {
	Call any `expr:"call"`
	Poll any `expr:"poll"`
}

// Scope is one job as templates see it. Share it between that job's templates,
// on one goroutine: it parses the body once, and only if one of them asks.
type Scope struct {
	job     *gantry.Job
	names   jobNames
	parsed  bool
	jsonErr error
	// rehearsing gives a stand-in for each expression that needs a response.
	rehearsing bool
}

// NewScope returns the scope of a job.
func NewScope(job *gantry.Job) *Scope {
	return &Scope{job: job, names: jobNames{
		ID: job.ID, Lane: job.Lane, Attempt: job.Attempt, Born: job.Born.UTC(), Tag: job.Tag, Keys: job.Keys, Target: job.Target,
	}}
}

// SetSlice gives the pages that a call is for, counted from 1.
func (s *Scope) SetSlice(first, last, pages int) {
	s.names.Slice = sliceName{First: first, Last: last, Pages: pages, Range: fmt.Sprintf("%d-%d", first, last)}
}

// SetBatch gives the items of a batch, each a JSON text.
func (s *Scope) SetBatch(items [][]byte) {
	s.names.Batch = make([]any, len(items))
	for i, item := range items {
		s.names.Batch[i] = large{isJSON: true, write: func(to io.Writer) error { _, err := to.Write(item); return err }}
	}
}

// SetInput gives the job's file.
func (s *Scope) SetInput(input File) { s.names.Input = input.names() }

// SetEnd gives how the job ended. The result is nil unless it succeeded.
func (s *Scope) SetEnd(state gantry.State, reason string, result *File) {
	s.names.State, s.names.Error = string(state), reason
	if result != nil {
		s.names.Result = result.names()
	}
}

// Rehearsal returns the scope for finding, before a call, what the job lacks for the steps after it.
func (s *Scope) Rehearsal() *Scope {
	rehearsal := *s
	rehearsal.rehearsing = true
	return &rehearsal
}

// SetCall gives the body of the answer that began a task.
func (s *Scope) SetCall(body []byte) { s.names.Response = responses{Call: jsonOrText(body)} }

// SetPoll gives the body of the last answer about a task.
func (s *Scope) SetPoll(body []byte) { s.names.Response.Poll = jsonOrText(body) }

func jsonOrText(body []byte) any {
	if value, err := parseJSON(body); err == nil {
		return value
	}
	return strings.TrimSpace(string(body))
}

func (s *Scope) evaluate(e *expression) (any, error) {
	if s.rehearsing && e.uses("response") {
		return "response", nil
	}
	if e.uses("body") && s.names.Body == "" {
		s.names.Body = string(s.job.Body)
	}
	if e.uses("properties") && s.names.Properties == nil {
		s.names.Properties = make(map[string]any, len(s.job.Properties))
		for name, value := range s.job.Properties {
			s.names.Properties[name] = value
		}
	}
	if e.uses("json") && !s.parsed {
		s.names.JSON, s.jsonErr = parseJSON(s.job.Body)
		s.parsed = true
	}
	if e.uses("json") && s.jsonErr != nil {
		return nil, e.blame(s.jsonErr)
	}
	return e.run(s.names)
}

// ErrNotJSON means that an expression needs json, and the body is something else.
var ErrNotJSON = errors.New("the body is not JSON")

// parseJSON keeps the decoder's messages to itself, since they quote the body.
func parseJSON(body []byte) (any, error) {
	// The decoder would silently replace text in another encoding.
	if !utf8.Valid(body) {
		return nil, fmt.Errorf("%w: it is not UTF-8 text", ErrNotJSON)
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte("\uFEFF"))))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("%w: it goes wrong at byte %d", ErrNotJSON, syntax.Offset)
		}
		return nil, fmt.Errorf("%w: it ends too soon", ErrNotJSON)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%w: more follows its first value", ErrNotJSON)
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
		fraction, err := value.Float64()
		if err != nil || !strings.ContainsAny(value.String(), ".eE") {
			return value
		}
		// A float would round an id that is written as 1234567890123456789.0 or 1.2E18.
		if math.Abs(fraction) >= 1<<53 && len(value) < 100 {
			if exact, ok := new(big.Rat).SetString(value.String()); ok && exact.IsInt() {
				return withNumbers(json.Number(exact.Num().String()))
			}
		}
		return fraction
	}
	return value
}
