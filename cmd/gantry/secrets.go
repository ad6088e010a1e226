package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/gantry/gantry/config"
)

const (
	hidden = "[hidden]"
	// A value under shortestSecret bytes, such as a number of slots, would be found all over.
	shortestSecret = 4
)

// secretForms match what is a secret by its place. Their groups are what stays.
var secretForms = []*regexp.Regexp{
	// a URL's password, or a user that stands alone and so is a token
	regexp.MustCompile(`(://(?:[^\s/?#@:"]*:)?)[^\s/?#"]+(@)`),
	// a query's parameter
	regexp.MustCompile(`(?i)((?:[?&]|\\u0026)[\w.%-]*(?:sig|key|token|secret|pass|pwd|credential|auth|hmac|jwt)[\w.%-]*=)[^&\s"\\#]+()`),
	// a JSON field
	regexp.MustCompile(`(?i)("` + secretName + `"\s*:\s*")(?:[^"\\]|\\.)+(")`),
	// an option or a variable of a command
	regexp.MustCompile(`(?i)((?:^|\s)` + secretName + `=)\S+()`),
}

const secretName = `[\w-]*(?:(?:api|access|secret|private)[_-]?key|token|secret|password)` //nolint:gosec // It is a pattern of names.

// namesSecret matches a form's field, or an option, whose value is a secret.
var namesSecret = regexp.MustCompile(`(?i)^` + secretName + `$`)

// harmlessHeader matches the headers whose values are shown.
var harmlessHeader = regexp.MustCompile(`^(Accept(-\w+)?|Content-(Type|Language|Encoding)|User-Agent|Idempotency-Key|Gantry-(Job-Id|Batch-Size|Lane|Attempt|State))$`)

// hideByForm hides the passwords and keys that text shows to be such.
func hideByForm(text string) string {
	for _, form := range secretForms {
		text = form.ReplaceAllString(text, "${1}"+hidden+"${2}")
	}
	return text
}

// secrets hides the values of a settings file's variables behind their names.
type secrets struct {
	names []string
	// values has a group for each name.
	values *regexp.Regexp
}

func newSecrets(variables map[string]string) secrets {
	// The longest comes first, since it may hold another.
	names := slices.SortedFunc(maps.Keys(variables), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(variables[b]), len(variables[a])), cmp.Compare(a, b))
	})
	var s secrets
	var patterns []string
	for _, name := range names {
		if value := strings.TrimSpace(variables[name]); len(value) >= shortestSecret {
			s.names, patterns = append(s.names, name), append(patterns, "("+inAnyEscaping(value)+")")
		}
	}
	if len(patterns) > 0 {
		s.values = regexp.MustCompile(strings.Join(patterns, "|"))
	}
	return s
}

// inAnyEscaping returns a pattern in which each character may be plain, or
// escaped as in a URL, in JSON or in Go.
func inAnyEscaping(value string) string {
	var pattern strings.Builder
	for _, r := range value {
		var inURL, inJSON string
		for _, b := range []byte(string(r)) {
			inURL += fmt.Sprintf("%%%02X", b)
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			inJSON += fmt.Sprintf(`\\u%04X`, unit)
		}
		inGo := strconv.Quote(string(r))
		plain := regexp.QuoteMeta(inGo[1:len(inGo)-1]) + "|" + regexp.QuoteMeta(string(r))
		if r == ' ' {
			plain += `|\+`
		}
		fmt.Fprintf(&pattern, "(?:(?i:%s|%s)|%s)", inURL, inJSON, plain)
	}
	return pattern.String()
}

// hideIn keeps the kind of an error, on which the exit status depends.
func (s secrets) hideIn(err error) error {
	if err == nil {
		return nil
	}
	if faults, ok := errors.AsType[*config.Error](err); ok {
		for i := range faults.Problems {
			faults.Problems[i].Cause = s.hide(faults.Problems[i].Cause)
		}
	}
	return rewordedError{err, s.hide(err.Error())}
}

type rewordedError struct {
	cause error
	text  string
}

func (e rewordedError) Error() string { return e.text }
func (e rewordedError) Unwrap() error { return e.cause }

func (s secrets) hide(text string) string {
	if s.values != nil {
		text = s.values.ReplaceAllStringFunc(text, func(value string) string {
			return "${" + s.names[slices.Index(s.values.FindStringSubmatch(value)[1:], value)] + "}"
		})
	}
	return hideByForm(text)
}
