package template

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// URL is a template for an http or https URL whose host no job can change.
type URL struct {
	origin url.URL
	rest   *Template
}

// ParseURL compiles source, which may hold expressions in its path and query.
func ParseURL(source string) (*URL, error) {
	whole, err := Parse(source)
	if err != nil {
		return nil, err
	}
	prefix, constant := whole.Constant()
	scheme, afterScheme, _ := strings.Cut(prefix, "://")
	if !strings.EqualFold(scheme, "http") && !strings.EqualFold(scheme, "https") {
		return nil, errors.New("the URL does not start with http:// or https://")
	}
	hostLength := strings.IndexAny(afterScheme, "/?#")
	if hostLength < 0 && !constant {
		return nil, errors.New("an expression before the path would let a message choose the host")
	}
	if hostLength < 0 {
		hostLength = len(afterScheme)
	}
	origin, err := url.Parse(scheme + "://" + afterScheme[:hostLength])
	if err != nil || origin.Hostname() == "" || !validPort(origin.Port()) {
		return nil, errors.New("the URL's host, port or credentials cannot be read")
	}

	whole.parts[0].literal = afterScheme[hostLength:]
	for i, part := range whole.parts {
		if whole.parts[i].literal, err = escapeLiteral(part.literal); err != nil {
			return nil, err
		}
	}
	return &URL{origin: *origin, rest: whole}, nil
}

func validPort(port string) bool {
	number, err := strconv.ParseUint(port, 10, 16)
	return port == "" || err == nil && number > 0
}

// escapeLiteral encodes what may not stand in a URL, such as spaces and Chinese.
// Left to net/url, they would make it encode the path afresh, and so undo the
// escaping of the slashes in values.
func escapeLiteral(text string) (string, error) {
	if _, err := url.PathUnescape(text); err != nil {
		return "", errors.New(`the URL has a "%" that starts no escape (a literal one is %25)`)
	}
	switch {
	case strings.Contains(text, "#"):
		return "", errors.New(`what follows "#" in a URL is never sent (a literal one is %23)`)
	case strings.ContainsFunc(text, func(r rune) bool { return r < ' ' }):
		return "", errors.New("the URL holds a line break or a control character")
	default:
		return EscapeTypedURL(text), nil
	}
}

// EscapeTypedURL encodes what a browser would in a URL as a person types it,
// and leaves alone what is encoded already, which a signature may cover.
func EscapeTypedURL(text string) string {
	var escaped strings.Builder
	for i, c := range []byte(text) {
		_, err := url.PathUnescape(text[i:min(i+len("%00"), len(text))])
		if c == ' ' || c > '~' || strings.IndexByte("\"<>\\^`{|}", c) >= 0 || (c == '%' && err != nil) {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

// Origin returns the scheme and host, which are safe to log.
func (u *URL) Origin() *url.URL { return &url.URL{Scheme: u.origin.Scheme, Host: u.origin.Host} }

// Uses reports whether an expression reads one of the job's names.
func (u *URL) Uses(name string) bool { return u.rest.Uses(name) }

// Constant reports whether the URL is the same for every job.
func (u *URL) Constant() bool {
	_, constant := u.rest.Constant()
	return constant
}

// Render returns the URL for a job. The scope may be nil if the URL is constant.
func (u *URL) Render(scope Source) (*url.URL, error) {
	var inPath []int // where values landed
	rest, err := u.rest.render(scope, func(before, value string) (string, error) {
		if !strings.Contains(before, "?") {
			if value == "" {
				return "", errors.New("the value is empty, which would change the URL's path")
			}
			inPath = append(inPath, len(before))
		}
		return EscapeInURL(value), nil
	})
	if err != nil {
		return nil, err
	}

	rendered := u.origin
	rendered.RawPath, rendered.RawQuery, _ = strings.Cut(rest, "?")
	if slices.ContainsFunc(inPath, func(at int) bool { return leavesPath(rendered.RawPath, at) }) {
		return nil, errors.New(`a value from the message puts "." or ".." in the URL's path`)
	}
	rendered.Path, err = url.PathUnescape(rendered.RawPath)
	return &rendered, err
}

// EscapeInURL makes text safe in a path or a query. Only some servers read "+" as a space.
func EscapeInURL(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// leavesPath reports whether the segment around an offset steps out of its
// folder, also on servers that decode slashes first or drop ";parameters".
func leavesPath(path string, offset int) bool {
	segment, _, _ := strings.Cut(path[strings.LastIndex(path[:offset], "/")+1:], "/")
	decoded, err := url.PathUnescape(segment)
	if err != nil || decoded == "." {
		return true
	}
	for step := range strings.SplitSeq(strings.ReplaceAll(decoded, `\`, "/"), "/") {
		if name, _, _ := strings.Cut(step, ";"); name == ".." {
			return true
		}
	}
	return false
}
