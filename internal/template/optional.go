package template

import (
	"errors"
	"strings"
)

// Filling is a template rendered for a job that need not have its fields.
type Filling struct {
	// Text has nothing in place of a missing field.
	Text string
	// Filled counts the expressions that gave text, and Blank those that were
	// missing, null or only white space.
	Filled, Blank int
	// Missing names an expression that was missing or null, if one was.
	Missing error
}

// Fill is [Template.Text], except that a missing or null field is no error.
func (t *Template) Fill(scope *Scope) (Filling, error) {
	var filling Filling
	for _, part := range t.parts {
		if part.expression == nil {
			filling.Text += part.literal
			continue
		}
		written, err := part.expression.text(scope)
		if errors.Is(err, errNoValue) {
			filling.Missing = err
		} else if err != nil {
			return Filling{}, err
		}
		if strings.TrimSpace(written) == "" {
			filling.Blank++
		} else {
			filling.Filled++
		}
		filling.Text += written
	}
	return filling, nil
}
