package filter

import (
	"strings"

	"github.com/gantry/gantry/broker"
)

var textTests = map[string]func(text, part string) bool{
	"CONTAINS":   strings.Contains,
	"STARTSWITH": strings.HasPrefix,
	"ENDSWITH":   strings.HasSuffix,
}

// predicate reads one test of one operand.
func (p *parser) predicate() condition {
	subject := p.term()
	if operator := p.peek().text; comparisons[operator] != nil {
		p.advance()
		return p.comparison(subject, operator, p.term())
	}
	if constant, ok := subject.literal.(bool); ok {
		return func(*broker.Message) truth { return truthOf(constant) }
	}
	if p.accept("IS") {
		negated := p.accept("NOT")
		p.expect("NULL")
		return func(m *broker.Message) truth { return truthOf((subject.value(m) == nil) != negated) }
	}

	negated := p.accept("NOT")
	if test := textTests[strings.ToUpper(p.peek().text)]; test != nil {
		p.advance()
		part := p.stringLiteral()
		// On RocketMQ a missing property makes these false, not unknown, also when negated.
		return textTest(subject.value, no, func(text string) bool { return test(text, part) != negated })
	}
	var test condition
	switch {
	case p.accept("BETWEEN"):
		test = p.between(subject)
	case p.accept("IN"):
		test = p.in(subject)
	default:
		p.fail(p.peek(), "=, <>, <, <=, >, >=, BETWEEN, IN, IS NULL, CONTAINS, STARTSWITH or ENDSWITH")
	}
	if negated {
		return not(test)
	}
	return test
}

func (p *parser) comparison(left term, operator string, right term) condition {
	for _, side := range []term{left, right} {
		if isOrdering(operator) && side.literal != nil && side.token.kind != numberToken {
			p.fail(side.token, "a number, since only numbers have an order,")
		}
	}
	return comparison(left.value, operator, right.value)
}

func (p *parser) between(subject term) condition {
	low := p.term()
	p.expect("AND")
	high := p.term()
	within := join(no, p.comparison(subject, ">=", low), p.comparison(subject, "<=", high))
	if order, ok := compare(low.literal, high.literal); ok && order > 0 {
		p.fail(high.token, "a number of at least "+low.token.text)
	}
	return within
}

func (p *parser) in(subject term) condition {
	p.expect("(")
	members := map[string]bool{p.stringLiteral(): true}
	for p.accept(",") {
		members[p.stringLiteral()] = true
	}
	p.expect(")")
	return textTest(subject.value, unknown, func(text string) bool { return members[text] })
}

func (p *parser) stringLiteral() string {
	if p.peek().kind != stringToken {
		p.fail(p.peek(), "a 'string'")
	}
	text, _ := p.term().literal.(string)
	return text
}
