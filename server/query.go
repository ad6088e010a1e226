package server

import (
	"regexp"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gantry/gantry/internal/terms"
)

// queryReader reads the times and durations of one query, and collects their
// faults. An empty value gives zero.
type queryReader struct {
	zone   *time.Location
	faults []error
}

func (q *queryReader) duration(name, text string) time.Duration {
	return readValue(q, name, text, terms.ParseDuration)
}

func (q *queryReader) span(name, text string) time.Duration {
	return readValue(q, name, text, terms.ParseSpan)
}

func (q *queryReader) time(name, text string) time.Time {
	return readValue(q, name, withPlus(text), func(text string) (time.Time, error) { return terms.ParseTime(text, q.zone) })
}

func (q *queryReader) since(name, text string) time.Time {
	return readValue(q, name, withPlus(text), func(text string) (time.Time, error) { return terms.ParseSince(text, q.zone, time.Now()) })
}

func readValue[T any](q *queryReader, name, text string, parse func(string) (T, error)) (value T) {
	if text == "" {
		return value
	}
	value, err := parse(text)
	if err != nil {
		q.refuse(name, err)
	}
	return value
}

func (q *queryReader) refuse(name string, err error) {
	q.faults = append(q.faults, &huma.ErrorDetail{Location: "query." + name, Message: err.Error()})
}

func (q *queryReader) err() error {
	if len(q.faults) == 0 {
		return nil
	}
	return huma.Error422UnprocessableEntity("the query is not valid", q.faults...)
}

var lostPlus = regexp.MustCompile(`(:\d\d(?:\.\d+)?) (\d\d(?::?\d\d)?)$`)

// withPlus restores the "+" of an offset that was typed into a URL as it is,
// and so arrives as a space.
func withPlus(text string) string { return lostPlus.ReplaceAllString(text, "$1+$2") }
