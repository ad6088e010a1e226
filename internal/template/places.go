package template

import (
	"errors"
	"strings"

	"golang.org/x/net/http/httpguts"
)

var (
	errHeaderValue = errors.New("a header cannot hold a line break or a control character")
	errNUL         = errors.New("an argument cannot hold a NUL byte")
)

// Header is a template for the value of an HTTP header.
type Header struct{ template *Template }

// ParseHeader compiles source.
func ParseHeader(source string) (*Header, error) {
	parsed, err := Parse(source)
	if err != nil {
		return nil, err
	}
	for _, part := range parsed.parts {
		if !httpguts.ValidHeaderFieldValue(part.literal) {
			return nil, errHeaderValue
		}
	}
	return &Header{parsed}, nil
}

// Constant returns the value, if it is the same for every job.
func (h *Header) Constant() (string, bool) { return h.template.Constant() }

// Render returns the value for a job. HTTP has no escapes for headers, so a
// value that would break out of one is refused.
func (h *Header) Render(scope Source) (string, error) {
	return h.template.render(scope, func(_, value string) (string, error) {
		if !httpguts.ValidHeaderFieldValue(value) {
			return "", errHeaderValue
		}
		return value, nil
	})
}

// Argument is a template for one argument of a command.
type Argument struct {
	template    *Template
	pastOptions bool
}

// ParseArgument compiles source. Set pastOptions if a "--" comes before the
// argument, so that the program will not take it for an option.
func ParseArgument(source string, pastOptions bool) (*Argument, error) {
	parsed, err := Parse(source)
	if err != nil {
		return nil, err
	}
	for _, part := range parsed.parts {
		if strings.ContainsRune(part.literal, 0) {
			return nil, errNUL
		}
	}
	return &Argument{parsed, pastOptions}, nil
}

// Uses reports whether an expression reads one of the job's names.
func (a *Argument) Uses(name string) bool { return a.template.Uses(name) }

// Constant returns the argument, if it is the same for every job.
func (a *Argument) Constant() (string, bool) { return a.template.Constant() }

// Render returns the argument for a job. It is always one argument, and never
// an option that the message chose.
func (a *Argument) Render(scope Source) (string, error) {
	text, err := a.template.render(scope, func(_, value string) (string, error) {
		if strings.ContainsRune(value, 0) {
			return "", errNUL
		}
		return value, nil
	})
	if err == nil && !a.pastOptions && a.template.prefix() == "" && strings.HasPrefix(text, "-") {
		return "", a.template.parts[0].expression.blame(errors.New(
			`the value starts with "-", so the command would take it for an option; put a "--" argument before it, or "./" in front of it`))
	}
	return text, err
}
