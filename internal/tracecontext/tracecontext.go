// Package tracecontext carries a W3C trace context between messages, requests
// and commands. It needs no tracer, so a trace passes through an engine that has none.
package tracecontext

import (
	"context"
	"maps"
	"net/http"
	"regexp"
	"strings"

	"github.com/gantry/gantry/broker"
)

// The names of the headers, and of the properties.
const (
	ParentName = "traceparent"
	StateName  = "tracestate"
)

// maxState is what the W3C asks everyone to pass on.
const maxState = 512

var (
	// Versions after 00 may add fields.
	parentForm = regexp.MustCompile(`^([0-9a-f]{2})-([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}(-[!-~]{0,200})?$`)
	stateForm  = regexp.MustCompile(`^[ -~]*$`)
)

// Trace is a traceparent and a tracestate that any header, variable or property can hold. Its zero value is none.
type Trace struct{ Parent, State string }

// New drops what is malformed, since a trace must never fail a job.
func New(parent, state string) Trace {
	parent, state = strings.TrimSpace(parent), strings.TrimSpace(state)
	parts := parentForm.FindStringSubmatch(parent)
	if parts == nil || parts[1] == "ff" || parts[1] == "00" && parts[4] != "" || isZero(parts[2]) || isZero(parts[3]) {
		return Trace{}
	}
	if len(state) > maxState || !stateForm.MatchString(state) {
		state = ""
	}
	return Trace{parent, state}
}

func isZero(id string) bool { return strings.Trim(id, "0") == "" }

// Read returns the trace in a message's properties.
func Read(properties map[string]string) Trace {
	for _, name := range []string{ParentName, broker.PropertyTraceContext} {
		if parent := lookUp(properties, name); parent != "" {
			if trace := New(parent, lookUp(properties, StateName)); trace.Parent != "" {
				return trace
			}
		}
	}
	return Trace{}
}

func lookUp(properties map[string]string, name string) string {
	if value, ok := properties[name]; ok {
		return value
	}
	for other, value := range properties {
		if strings.EqualFold(other, name) {
			return value
		}
	}
	return ""
}

// Stamp puts the trace in place of the message's own, unless the message has no
// room for it. It leaves the map that the message had as it is.
func (t Trace) Stamp(message *broker.Message) {
	if t.Parent == "" {
		return
	}
	stamped := *message
	stamped.Properties = map[string]string{}
	maps.Copy(stamped.Properties, message.Properties)
	maps.DeleteFunc(stamped.Properties, func(name, _ string) bool {
		return strings.EqualFold(name, ParentName) || strings.EqualFold(name, StateName) || strings.EqualFold(name, broker.PropertyTraceContext)
	})
	if stamped.Properties[ParentName] = t.Parent; t.State != "" {
		stamped.Properties[StateName] = t.State
	}
	if stamped.Validate() == nil {
		*message = stamped
	}
}

// AddTo gives a request the trace, unless the settings have given it one.
func (t Trace) AddTo(header http.Header) {
	if t.Parent == "" || header.Get(ParentName) != "" {
		return
	}
	if header.Set(ParentName, t.Parent); t.State != "" {
		header.Set(StateName, t.State)
	}
}

// Environment returns the variables for a command. An empty state hides that of the engine's own environment.
func (t Trace) Environment() []string {
	if t.Parent == "" {
		return nil
	}
	return []string{"TRACEPARENT=" + t.Parent, "TRACESTATE=" + t.State}
}

type key struct{}

// With returns a context whose calls pass the trace on.
func With(ctx context.Context, trace Trace) context.Context {
	if trace.Parent == "" {
		return ctx
	}
	return context.WithValue(ctx, key{}, trace)
}

// From returns the trace that a context's calls pass on.
func From(ctx context.Context) Trace {
	trace, _ := ctx.Value(key{}).(Trace)
	return trace
}

// Continue passes the producer's trace on, unless a tracer has put its own span in ctx.
func Continue(ctx context.Context, properties map[string]string) context.Context {
	if From(ctx).Parent != "" {
		return ctx
	}
	return With(ctx, Read(properties))
}
