package template

import (
	"errors"
	"strings"

	"github.com/expr-lang/expr"
)

// answerNames is what a condition can say about an HTTP response.
type answerNames struct {
	Status int    `expr:"status"`
	Body   string `expr:"body"`
	JSON   any    `expr:"json"`
}

// Condition is a test of an HTTP response.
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

// Holds reports whether a response meets the condition.
func (c *Condition) Holds(status int, body []byte) (bool, error) {
	names := answerNames{Status: status, Body: string(body)}
	if c.expression.usesJSON {
		var err error
		if names.JSON, err = parseJSON(body); err != nil {
			return false, c.expression.blame(err)
		}
	}
	value, err := c.expression.run(names)
	if err != nil {
		return false, err
	}
	holds, ok := value.(bool)
	if !ok {
		return false, c.expression.blame(errors.New("the result is not true or false"))
	}
	return holds, nil
}
