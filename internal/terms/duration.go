package terms

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

// MaxDuration keeps sums of times and durations far from overflowing.
const MaxDuration = 100 * 365 * 24 * time.Hour

var (
	withUnits   = regexp.MustCompile(`^(\d+(\.\d+)? ?(ns|us|µs|ms|s|m|h|d|w) ?)+$`)
	isoDuration = regexp.MustCompile(`(?i)^P((?:\d+W)?(?:\d+D)?)(?:T((?:\d+(?:[.,]\d+)?[HMS])+))?$`)
	isoCalendar = regexp.MustCompile(`(?i)^P\d+[YM]`)

	errNoDuration = errors.New("is not a duration; write one such as 90s, 1h30m, 2d, 1w or PT90S, or a number of milliseconds")
	errTooLong    = errors.New("is over 100 years; shorten it")
	errUnixTime   = errors.New("looks like a Unix time, not a number of milliseconds to wait; give it as a time, or add a unit")
)

// ParseDuration reads 90s, 1h30m, 2d, 1w, ISO 8601's PT90S, or a number of
// milliseconds, from zero to [MaxDuration]. A day has 24 hours.
func ParseDuration(text string) (time.Duration, error) {
	duration, err := parseDuration(bare(text))
	if err != nil {
		return 0, fmt.Errorf("%s %w", quote(text), err)
	}
	return duration, nil
}

// ParseSpan is [ParseDuration] for what people type, where a bare 30 is more
// often meant as seconds. It takes no number without a unit but 0.
func ParseSpan(text string) (time.Duration, error) {
	if plain := bare(text); plain != "0" && number.MatchString(plain) {
		return 0, fmt.Errorf("%s has no unit; add ms, s, m, h or d, as in 30s", quote(text))
	}
	return ParseDuration(text)
}

// ParseSince reads a time, or a span that counts back from now.
func ParseSince(text string, zone *time.Location, now time.Time) (time.Time, error) {
	if span, err := ParseSpan(text); err == nil {
		return now.Add(-span), nil
	}
	moment, err := ParseTime(text, zone)
	if err != nil {
		return time.Time{}, fmt.Errorf("%w; a duration back from now, such as 2h, works too", err)
	}
	return moment, nil
}

func parseDuration(text string) (time.Duration, error) {
	switch {
	case len(text) > maxValue:
		return 0, errNoDuration
	case strings.HasPrefix(text, "-"), strings.HasPrefix(text, "PT-"):
		return 0, errors.New("is negative; use 0 for no wait")
	case isoCalendar.MatchString(text):
		return 0, errors.New("counts months or years, whose length varies; use days as in P30D, or minutes as in PT5M")
	case number.MatchString(text):
		return parseMilliseconds(text)
	}
	if iso := isoDuration.FindStringSubmatch(text); iso != nil {
		text = strings.ToLower(strings.ReplaceAll(iso[1]+iso[2], ",", "."))
	}
	if !withUnits.MatchString(text) {
		return 0, errNoDuration
	}
	// The form is right, so only an overflow is left to fail.
	duration, err := str2duration.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil || duration < 0 || duration > MaxDuration {
		return 0, errTooLong
	}
	return duration, nil
}

func parseMilliseconds(text string) (time.Duration, error) {
	count, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil:
		return 0, errNoDuration
	case count >= 1e12: // 31 years, or any time since 2001
		return 0, errUnixTime
	}
	whole, fraction := math.Modf(count)
	return time.Duration(whole)*time.Millisecond + time.Duration(math.Ceil(fraction*1e6)), nil
}
