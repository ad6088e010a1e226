package config

import (
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/gantry/gantry/internal/template"
)

// NoWait stands for "0s" in Drain, Retry.First and HTTP.Cooldown, where Go's
// zero value means the default.
const NoWait = time.Nanosecond

// Manual stands for "manual" in HTTP.Cooldown: no time opens a closed slot.
const Manual = maxDuration

// JSON is a JSON text. Its strings may hold {{ expressions }}; one that is
// exactly an expression keeps that expression's type. In a file it is written
// as YAML.
type JSON string

// Size is a number of bytes.
type Size int64

// Secret is text that must not appear in logs or errors. It prints and encodes
// as "[hidden]"; convert it to a string to use it.
type Secret string

// String hides the secret, and shows only whether there is one.
func (s Secret) String() string {
	if s == "" {
		return ""
	}
	return "[hidden]"
}

// Format hides the secret from the verbs that do not call String, such as %#v.
func (s Secret) Format(state fmt.State, _ rune) { _, _ = io.WriteString(state, s.String()) }

// LogValue hides the secret from slog.
func (s Secret) LogValue() slog.Value { return slog.StringValue(s.String()) }

// MarshalText hides the secret from JSON and YAML.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// String shows no secret. Without it, "%s" of a [Config] would print this block
// through fmt's error path, which does not ask a [Secret] how to print.
func (b Broker) String() string { return strings.Join(b.Endpoints, ",") }

// String shows the method and the host, since the rest may hold a key.
func (r Request) String() string {
	address, err := template.ParseURL(r.URL)
	if err != nil {
		return r.Method + " (URL not shown)"
	}
	return r.Method + " " + address.Origin().String()
}

// String shows neither the URL nor the headers, which may hold a key.
func (i Input) String() string { return "input" }
