// Package filter evaluates RocketMQ's tag expressions and SQL92 conditions.
package filter

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gantry/gantry/broker"
)

// maxLength bounds the work that a filter adds to each send.
const maxLength = 32 << 10

// Filter reports whether it selects the message. It does not look at the body.
type Filter func(broker.Message) bool

// Parse makes the filter of a tag expression or of an SQL condition. With
// neither, it selects everything.
func Parse(tag, sql string) (Filter, error) {
	tag = strings.TrimSpace(tag)
	everyTag := tag == "" || tag == "*"
	switch {
	case len(tag)+len(sql) > maxLength:
		return nil, fmt.Errorf("the filter has %d bytes; shorten it to %d", len(tag)+len(sql), maxLength)
	case sql != "" && !everyTag:
		return nil, errors.New("it has both a tag filter and an SQL filter; keep the SQL, and test TAGS in it")
	case sql != "":
		holds, err := parseSQL(sql)
		if err != nil {
			return nil, fmt.Errorf("SQL filter %.200q: %w", sql, err)
		}
		return func(m broker.Message) bool { return holds(&m) == yes }, nil
	case everyTag:
		return func(broker.Message) bool { return true }, nil
	default:
		return parseTags(tag)
	}
}

func parseTags(expression string) (Filter, error) {
	tags := map[string]bool{}
	for tag := range strings.SplitSeq(expression, "||") {
		tag = strings.TrimSpace(tag)
		if tag == "" || strings.Contains(tag, "|") {
			return nil, fmt.Errorf(`tag filter %.200q has an empty tag or a stray |; write it like "a||b"`, expression)
		}
		tags[tag] = true
	}
	return func(m broker.Message) bool { return tags[m.Tag] }, nil
}
