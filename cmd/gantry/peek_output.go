package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gantry/gantry/broker"
)

// shownBody is how many characters of a body people are shown.
const shownBody = 1000

// printEntry indents the body, so that it cannot pass for another message.
func printEntry(output io.Writer, entry broker.Entry) error {
	facts := []string{fmt.Sprintf("%s=%d", entry.Queue, entry.Offset), cellText(entry.Stored), entry.ID, sizeText(int64(len(entry.Body)))}
	add := func(name, value string) {
		if value != "" {
			facts = append(facts, name+"="+shellWord(value))
		}
	}
	add("tag", entry.Tag)
	add("keys", strings.Join(entry.Keys, " "))
	add("group", entry.Group)
	if entry.Priority != nil {
		add("priority", fmt.Sprint(*entry.Priority))
	}
	for _, name := range slices.Sorted(maps.Keys(entry.Properties)) {
		add(name, entry.Properties[name])
	}
	start := entry.Body[:min(len(entry.Body), (shownBody+1)*utf8.UTFMax)]
	body := shortened(printableLines(strings.TrimSuffix(string(start), "\n")), shownBody)
	if entry.Damage != nil {
		body = "(" + printable(entry.Damage.Error()) + ")"
	}
	_, err := fmt.Fprintf(output, "%s\n    %s\n", printable(strings.Join(facts, "  ")), strings.ReplaceAll(body, "\n", "\n    "))
	return err
}

// entryJSON has Body if that is UTF-8, and otherwise BodyBase64.
type entryJSON struct {
	ID         string            `json:"id"`
	Topic      string            `json:"topic"`
	Queue      broker.Queue      `json:"queue"`
	Offset     int64             `json:"offset"`
	Born       time.Time         `json:"born,omitzero"`
	Stored     time.Time         `json:"stored"`
	Tag        string            `json:"tag,omitempty"`
	Keys       []string          `json:"keys,omitempty"`
	Group      string            `json:"group,omitempty"`
	Priority   *int              `json:"priority,omitempty"`
	Properties map[string]string `json:"properties,omitempty"`
	Body       string            `json:"body,omitempty"`
	BodyBase64 []byte            `json:"body_base64,omitempty"`
	Damage     string            `json:"damage,omitempty"`
}

func printEntryJSON(output io.Writer, entry broker.Entry) error {
	shown := entryJSON{
		ID: entry.ID, Topic: entry.Topic, Queue: entry.Queue, Offset: entry.Offset, Born: entry.Born.UTC(), Stored: entry.Stored.UTC(),
		Tag: entry.Tag, Keys: entry.Keys, Group: entry.Group, Priority: entry.Priority, Properties: entry.Properties,
	}
	// A producer can claim a year that JSON does not have.
	if _, err := shown.Born.MarshalJSON(); err != nil {
		shown.Born = time.Time{}
	}
	switch {
	case entry.Damage != nil:
		shown.Damage = entry.Damage.Error()
	case utf8.Valid(entry.Body):
		shown.Body = string(entry.Body)
	default:
		shown.BodyBase64 = entry.Body
	}
	return printJSONLine(output, shown)
}
