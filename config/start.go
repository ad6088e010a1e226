package config

import (
	"strings"
	"time"
)

// Start is where a group with no offsets begins: [Earliest], [Latest], or a
// time in RFC 3339.
type Start string

// The starts that are not times.
const (
	// Earliest is the oldest message that the broker still has.
	Earliest Start = "earliest"
	// Latest skips what the topic holds when the group begins.
	Latest Start = "latest"
)

// StartAt is the first message that was stored at or after the time.
func StartAt(at time.Time) Start { return Start(at.Format(time.RFC3339Nano)) }

// Time returns the time, if the start is one.
func (s Start) Time() (at time.Time, ok bool) {
	at, err := time.Parse(time.RFC3339, string(s))
	return at, err == nil
}

func (s Start) withDefault() Start {
	switch word := Start(strings.ToLower(string(s))); word {
	case "", Earliest:
		return Earliest
	case Latest:
		return Latest
	default:
		return s
	}
}

func (p *problems) checkStart(path string, start Start, broker *Broker) {
	switch _, timed := start.Time(); {
	case start == Earliest:
	case start != Latest && !timed:
		p.add(path, "this is not a place to start", "write earliest, latest, or a time with its zone, such as 2026-03-01T08:00:00+08:00")
	case broker == nil:
		p.add(path, "the embedded broker starts every new group at its oldest message", "remove start, or set broker")
	case len(broker.NameServers) == 0:
		p.add(path, "a group's start can be set only through the name servers", "list them in broker.nameservers, as in [127.0.0.1:9876]")
	}
}
