// Package terms reads from a message when its job is due, when it expires, and
// its key.
package terms

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/template"
)

// Terms are what a producer asks of a job. Zero fields ask nothing.
type Terms struct {
	Due     time.Time
	Expires time.Time
	Key     string
	// Tenant is what the lane's fair_by gives.
	Tenant string
	// Err says why the terms cannot be read, which dead-letters the job.
	Err error
}

// Reader reads the terms of one lane's messages. It is safe for concurrent use.
type Reader struct {
	lane string
	// Each of these is nil unless the settings have it.
	zone                  *time.Location
	due, uniqueBy, fairBy *template.Template
}

// NewReader returns the reader of a lane. The timezone may be empty.
func NewReader(lane config.Lane, timezone string) (*Reader, error) {
	r := &Reader{lane: lane.Name}
	var err error
	if r.zone, err = Zone(timezone); err != nil {
		return nil, err
	}
	for _, setting := range []struct {
		key, source string
		parsed      **template.Template
	}{{"due", lane.Due, &r.due}, {"unique_by", lane.UniqueBy, &r.uniqueBy}, {"fair_by", lane.FairBy, &r.fairBy}} {
		if setting.source == "" {
			continue
		}
		if *setting.parsed, err = template.Parse(setting.source); err != nil {
			return nil, fmt.Errorf("lane %s: %s: %w", lane.Name, setting.key, err)
		}
	}
	return r, nil
}

func (r *Reader) hasTemplates() bool { return r.due != nil || r.uniqueBy != nil || r.fairBy != nil }

// Read returns the terms of a delivery that is not damaged. If Err is set, no
// other field is.
func (r *Reader) Read(d *broker.Delivery) Terms {
	if !r.hasTemplates() && !steers(d.Properties) {
		return Terms{}
	}
	terms, err := r.read(d)
	if err != nil {
		return Terms{Err: err}
	}
	return terms
}

func (r *Reader) read(d *broker.Delivery) (Terms, error) {
	asked, err := readProperties(d.Properties)
	if err != nil {
		return Terms{}, err
	}
	var scope *template.Scope
	if r.hasTemplates() {
		// Terms must be the same on every delivery, so the attempt is always the first.
		scope = template.NewScope(&gantry.Job{
			ID: d.ID, Lane: r.lane, Topic: d.Topic, Attempt: 1, Born: d.Born,
			Tag: d.Tag, Keys: d.Keys, Properties: d.Properties, Body: d.Body,
		})
	}

	terms := Terms{Tenant: r.tenant(scope)}
	if asked.at != "" || asked.delay != "" {
		terms.Due, err = r.dueOfProperties(asked, d)
	} else if r.due != nil {
		terms.Due, err = r.dueOfTemplate(scope)
	}
	if err != nil {
		return Terms{}, err
	}
	if terms.Expires, err = r.optionalTime("the property "+gantry.PropertyExpires, asked.expires); err != nil {
		return Terms{}, err
	}
	if asked.key != "" {
		terms.Key, err = checkedKey("the property "+gantry.PropertyKey, asked.key)
	} else if r.uniqueBy != nil {
		terms.Key, err = r.keyOfTemplate(scope)
	}
	return terms, err
}

func (r *Reader) dueOfProperties(asked properties, d *broker.Delivery) (time.Time, error) {
	at, err := r.optionalTime("the property "+gantry.PropertyAt, asked.at)
	if err != nil || asked.delay == "" {
		return at, err
	}
	delay, err := ParseDuration(asked.delay)
	if err != nil {
		return time.Time{}, fmt.Errorf("the property %s: %w", gantry.PropertyDelay, err)
	}
	if delay == 0 {
		return at, nil
	}
	return later(at, sentBy(d).Add(delay)), nil
}

// sentBy returns a time that is not before the message was sent.
func sentBy(d *broker.Delivery) time.Time {
	sent := cmp.Or(d.Stored, d.Born)
	if d.IsRedelivery() {
		// A redelivery is a new copy, with a new store time.
		sent = cmp.Or(d.Born, d.Stored)
	}
	switch {
	case sent.IsZero():
		return time.Now()
	case sent.Nanosecond()%int(time.Millisecond) == 0:
		return sent.Add(time.Millisecond) // RocketMQ cuts off the rest.
	default:
		return sent
	}
}

func (r *Reader) dueOfTemplate(scope *template.Scope) (time.Time, error) {
	const source = "the lane's due"
	switch filling, err := r.due.Fill(scope); {
	case err != nil:
		return time.Time{}, fmt.Errorf("%s: %w; mend the message, or give it the property %s", source, err, gantry.PropertyAt)
	case filling.Filled == 0 && filling.Blank > 0:
		return time.Time{}, nil
	case filling.Missing != nil:
		// Half a time asks for a wait without saying how long.
		return time.Time{}, fmt.Errorf("%s: %w; send every part of the time, or none", source, filling.Missing)
	default:
		return r.optionalTime(source, filling.Text)
	}
}

func (r *Reader) keyOfTemplate(scope *template.Scope) (string, error) {
	const source = "the lane's unique_by"
	switch filling, err := r.uniqueBy.Fill(scope); {
	case err != nil:
		return "", fmt.Errorf("%s: %w; mend the message, or give it the property %s", source, err, gantry.PropertyKey)
	case filling.Blank > 0:
		// What is left, such as a tenant alone, would join jobs that differ.
		return "", nil
	default:
		return checkedKey(source, filling.Text)
	}
}

// tenant puts the jobs that name none together, since being unfair is no reason to lose a job.
func (r *Reader) tenant(scope *template.Scope) string {
	if r.fairBy == nil {
		return ""
	}
	filling, _ := r.fairBy.Fill(scope)
	tenant, _ := checkedKey("", filling.Text)
	return tenant
}

// optionalTime takes Unix time 0 for none, since a Java long that was never set holds it.
func (r *Reader) optionalTime(source, text string) (time.Time, error) {
	if strings.TrimSpace(text) == "" {
		return time.Time{}, nil
	}
	switch moment, err := ParseTime(text, r.zone); {
	case err != nil:
		return time.Time{}, fmt.Errorf("%s: %w", source, err)
	case moment.Equal(time.Unix(0, 0)):
		return time.Time{}, nil
	default:
		return moment, nil
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
