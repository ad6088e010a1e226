// Package template fills settings such as URLs and arguments with facts about
// a job, written as {{ expr-lang expressions }}.
//
// Parse errors are faults of the settings. Render errors are faults of the job,
// which no retry mends. Neither quotes a body or the text around an expression,
// which may be a secret.
package template

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

// Source is what expressions read: a [*Scope], or an [*Answer].
type Source interface {
	evaluate(e *expression) (any, error)
}

// Template is literal text with expressions in it. It is safe for concurrent use.
type Template struct{ parts []part }

// part is an expression, or literal text if expression is nil.
type part struct {
	literal    string
	expression *expression
}

// Parse compiles source. A quoted string alone, as in {{ "{{" }}, is literal text.
func Parse(source string) (*Template, error) { return parse(source, jobNames{}) }

// ParseOfAnswer is [Parse] for a template that is rendered for an [*Answer].
func ParseOfAnswer(source string) (*Template, error) { return parse(source, answerNames{}) }

func parse(source string, names any) (*Template, error) {
	t := &Template{}
	for {
		open := strings.Index(source, "{{")
		if open < 0 {
			t.addLiteral(source)
			return t, nil
		}
		// In a run of braces the last two open the expression.
		for strings.HasPrefix(source[open:], "{{{") {
			open++
		}
		t.addLiteral(source[:open])
		source = source[open+len("{{"):]

		end := closingBraces(source)
		if end < 0 {
			return nil, errors.New(`a "{{" has no "}}" to close it`)
		}
		compiled, err := compile(source[:end], names)
		if err != nil {
			return nil, err
		}
		if text, constant := compiled.constant(); constant {
			t.addLiteral(text)
		} else {
			t.parts = append(t.parts, part{expression: compiled})
		}
		source = source[end+len("}}"):]
	}
}

func (t *Template) addLiteral(text string) {
	switch last := len(t.parts) - 1; {
	case text == "":
	case last >= 0 && t.parts[last].expression == nil:
		t.parts[last].literal += text
	default:
		t.parts = append(t.parts, part{literal: text})
	}
}

// closingBraces finds the first "}}" that is outside strings and map literals.
func closingBraces(source string) int {
	var (
		quote byte
		depth int
	)
	for i := 0; i < len(source); i++ {
		switch c := source[i]; {
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			if c == '\\' && quote != '`' {
				i++
			}
		case c == '"', c == '\'', c == '`':
			quote = c
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case strings.HasPrefix(source[i:], "}}"):
			return i
		}
	}
	return -1
}

// Constant returns the template's text, if it is the same for every job.
func (t *Template) Constant() (string, bool) {
	return t.prefix(), len(t.parts) == 0 || len(t.parts) == 1 && t.parts[0].expression == nil
}

// Sole reports whether the template is exactly one expression.
func (t *Template) Sole() bool { return len(t.parts) == 1 && t.parts[0].expression != nil }

// Uses reports whether an expression reads one of the job's names.
func (t *Template) Uses(name string) bool {
	return slices.ContainsFunc(t.parts, func(p part) bool { return p.expression != nil && slices.Contains(p.expression.names, name) })
}

// prefix is the literal text before the first expression.
func (t *Template) prefix() string {
	if len(t.parts) == 0 {
		return ""
	}
	return t.parts[0].literal
}

// Text renders the template with no escaping.
func (t *Template) Text(scope Source) (string, error) {
	return t.render(scope, func(_, value string) (string, error) { return value, nil })
}

// Value is Text, except that a template of exactly one expression keeps that
// expression's type. JSON gives int, float64, string, bool, []any,
// map[string]any, and json.Number for a number that does not fit.
func (t *Template) Value(scope Source) (any, error) {
	if t.Sole() {
		return scope.evaluate(t.parts[0].expression)
	}
	return t.Text(scope)
}

// Write is Text for values of any size, such as a file.
func (t *Template) Write(to io.Writer, scope Source) error {
	for _, part := range t.parts {
		if part.expression == nil {
			if _, err := io.WriteString(to, part.literal); err != nil {
				return err
			}
			continue
		}
		value, err := scope.evaluate(part.expression)
		if err != nil {
			return err
		}
		if err := writeText(to, value); err != nil {
			return part.expression.blame(err)
		}
	}
	return nil
}

var targetExpression = regexp.MustCompile(`\{\{\s*target\s*\}\}`)

// WithTarget makes each {{ target }} of source literal text, so that it may
// stand where a message's text may not, such as for a URL's host.
func WithTarget(source, target string) string {
	return targetExpression.ReplaceAllLiteralString(source, strings.ReplaceAll(strings.TrimSuffix(target, "/"), "{", `{{"{"}}`))
}

// escaper makes a value safe to stand after the text rendered so far.
type escaper func(before, value string) (string, error)

func (t *Template) render(scope Source, escape escaper) (string, error) {
	var text strings.Builder
	for _, part := range t.parts {
		if part.expression == nil {
			text.WriteString(part.literal)
			continue
		}
		written, err := part.expression.text(scope)
		if err != nil {
			return "", err
		}
		if written, err = escape(text.String(), written); err != nil {
			return "", part.expression.blame(err)
		}
		text.WriteString(written)
	}
	return text.String(), nil
}
