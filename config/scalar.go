package config

import (
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/xhit/go-str2duration/v2"
	"go.yaml.in/yaml/v3"
)

// fault is what is wrong with one value. It does not quote the value, which
// may have come from the environment.
type fault struct{ cause, fix string }

const fixDefault = "or remove the key for the default"

func (d *decoder) decodeScalar(node *yaml.Node, into reflect.Value, at place) {
	if bad := setScalar(node, into, at.tag); bad != nil {
		d.fail(node.Line, at.path, bad.cause, bad.fix)
	}
}

func setScalar(node *yaml.Node, into reflect.Value, tag string) *fault {
	switch {
	case node.Kind != yaml.ScalarNode:
		return &fault{"this must be a single value", `put it in quotes if it starts with { or [, or holds ": "`}
	case isNull(node) && tag == tagBlank:
		return nil
	case isNull(node):
		return &fault{"there is no value", "give one (in quotes if it is null or ~, or starts with #), " + fixDefault}
	}
	text, bad := expandVariables(node.Value, tag == tagTemplate)
	if bad != nil {
		return bad
	}
	if strings.TrimSpace(text) == "" && tag != tagBlank && tag != tagTemplate {
		return &fault{"the value is empty", "give one, " + fixDefault}
	}
	if into.Kind() == reflect.String {
		into.SetString(text)
		return nil
	}

	var value any
	switch text = strings.TrimSpace(text); into.Interface().(type) {
	case time.Duration:
		if value = Manual; tag != tagCooldown || !strings.EqualFold(text, "manual") {
			value, bad = parseDuration(text, tag == tagNoWait || tag == tagCooldown)
		}
	case Size:
		value, bad = parseSize(text)
	case Rate:
		value, bad = parseRate(text)
	case Share:
		value, bad = parseShare(text)
	case float64:
		value, bad = parseNumber(text)
	default:
		value, bad = parseCount(text)
	}
	if bad == nil {
		into.Set(reflect.ValueOf(value))
	}
	return bad
}

// Zero is refused here, while it can still be told from a key that is left out.
var notPositive = &fault{"this must be more than zero", "raise it, " + fixDefault}

func parseCount(text string) (int, *fault) {
	count, err := strconv.Atoi(text)
	switch {
	case err != nil:
		return 0, &fault{"this is not a whole number", "write digits only, such as 4"}
	case count <= 0:
		return 0, notPositive
	}
	return count, nil
}

func parseNumber(text string) (float64, *fault) {
	number, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil:
		return 0, &fault{"this is not a number", "write one such as 2 or 1.5"}
	case number <= 0:
		return 0, notPositive
	}
	return number, nil
}

var (
	bareNumber = regexp.MustCompile(`^[0-9]+(\.[0-9]+)?$`)
	// Commas are left out: 1,5MB and 1,500MB cannot both be read rightly.
	sizeForm = regexp.MustCompile(`^[0-9]+(\.[0-9]+)? ?[A-Za-z]*$`)
)

func parseDuration(text string, zeroAllowed bool) (time.Duration, *fault) {
	duration, err := str2duration.ParseDuration(text)
	switch {
	case err != nil && bareNumber.MatchString(text):
		return 0, &fault{"the duration has no unit", "add ms, s, m, h or d, as in 90s"}
	case err != nil:
		return 0, &fault{"this is not a duration", "write one such as 500ms, 90s, 15m, 1h30m, 2d or 1w"}
	case duration == 0 && zeroAllowed:
		return NoWait, nil
	case duration <= 0:
		return 0, notPositive
	}
	return duration, nil
}

func parseSize(text string) (Size, *fault) {
	size, err := humanize.ParseBytes(text)
	switch {
	case err != nil, size > math.MaxInt64, !sizeForm.MatchString(text):
		return 0, &fault{"this is not a size", "write one such as 512KiB, 200MB or 1.5GB"}
	case size == 0:
		return 0, notPositive
	}
	return Size(size), nil
}
