package rocketmq

import (
	"slices"
	"strings"

	v2 "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"

	"github.com/gantry/gantry/broker"
)

// filter is in a normal form, so that equal filters compare equal.
type filter struct {
	kind v2.FilterType
	text string
}

// filters holds a group's filter for each of its topics.
type filters map[string]filter

func filterOf(subscription broker.Subscription) (filter, error) {
	about := subject{subscription.Topic, subscription.Group}
	tag, sql := strings.TrimSpace(subscription.Tag), strings.TrimSpace(subscription.SQL)
	everyTag := tag == "" || tag == "*"
	switch {
	case sql != "" && !everyTag:
		return filter{}, refused("%s has both a tag filter and an SQL filter; keep one, as SQL can test TAGS too", about)
	case sql != "":
		return filter{v2.FilterType_SQL, sql}, nil
	case everyTag:
		return filter{v2.FilterType_TAG, "*"}, nil
	}
	tags := strings.Split(tag, "||")
	for i := range tags {
		tags[i] = strings.TrimSpace(tags[i])
		// The broker would take these, match nothing, and skip every message for good.
		if tags[i] == "" || strings.Contains(tags[i], "|") {
			return filter{}, refused("%q on %s is not a tag filter; write one tag, or several as a||b", tag, about)
		}
	}
	slices.Sort(tags)
	return filter{v2.FilterType_TAG, strings.Join(slices.Compact(tags), "||")}, nil
}

func (f filter) expression() *v2.FilterExpression {
	return &v2.FilterExpression{Type: f.kind, Expression: f.text}
}
