package terms

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	calendar = regexp.MustCompile(`^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[Tt ](\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(.*))?$`)
	// An offset settles the time, so a name after it is not read: Java adds
	// [Asia/Shanghai], and Go adds CST or +04.
	offsetForm   = regexp.MustCompile(`^(?i:Z|UTC|GMT|(?:UTC|GMT)?([+-])(\d\d?)(?::?(\d\d))?)(?: ?\[[^\]]+\]| [A-Z]{3,5}| [+-]\d{2,4})?$`)
	abbreviation = regexp.MustCompile(`^[A-Za-z]{3,5}$`)
)

// parseCalendar reads a date with the year first, and a time of day if it has one.
func parseCalendar(text string, zone *time.Location) (time.Time, error) {
	match := calendar.FindStringSubmatch(text)
	if match == nil {
		return time.Time{}, errNoTime
	}
	wall, err := wallClock(match[1:7], match[7])
	if err != nil {
		return time.Time{}, err
	}
	suffix := match[8]
	switch offset := offsetForm.FindStringSubmatch(suffix); {
	case offset != nil:
		return atOffset(wall, offset[1], digits(offset[2]), digits(offset[3]))
	case abbreviation.MatchString(suffix):
		return time.Time{}, fmt.Errorf("is ambiguous, since zones share abbreviations such as %s; write an offset such as +08:00", suffix)
	case suffix != "":
		return time.Time{}, errNoTime
	case zone == nil:
		return time.Time{}, errors.New("names no zone; add an offset such as +08:00, or set timezone in the engine's settings")
	default:
		return inZone(wall, zone), nil
	}
}

// wallClock returns what a clock on the wall shows, as if it hung in UTC.
func wallClock(fields []string, fraction string) (time.Time, error) {
	year, month, day := digits(fields[0]), time.Month(digits(fields[1])), digits(fields[2])
	hour, minute, second := digits(fields[3]), digits(fields[4]), digits(fields[5])
	date := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	// RFC 3339 allows a leap second.
	if date.Month() != month || date.Day() != day || hour > 23 || minute > 59 || second > 60 {
		return time.Time{}, errors.New("is not on the calendar or the clock; write year, month and day in that order, and hours from 0 to 23")
	}
	nanosecond := digits((fraction + strings.Repeat("0", 9))[:9])
	return time.Date(year, month, day, hour, minute, second, nanosecond, time.UTC), nil
}

func atOffset(wall time.Time, sign string, hours, minutes int) (time.Time, error) {
	if hours > 23 || minutes > 59 {
		return time.Time{}, errors.New("has an offset that no zone has; write one such as +08:00")
	}
	offset := time.Duration(hours)*time.Hour + time.Duration(minutes)*time.Minute
	if sign == "-" {
		offset = -offset
	}
	return wall.Add(-offset), nil
}

// inZone takes the later reading when the clocks change, so that a job is never
// early. [time.Date] may take either.
func inZone(wall time.Time, zone *time.Location) time.Time {
	var shown, skipped time.Time
	for _, around := range []time.Duration{-24 * time.Hour, 0, 24 * time.Hour} {
		_, offset := wall.Add(around).In(zone).Zone()
		reading := wall.Add(-time.Duration(offset) * time.Second)
		if _, then := reading.In(zone).Zone(); then == offset {
			shown = later(shown, reading)
		} else {
			skipped = later(skipped, reading)
		}
	}
	return cmp.Or(shown, skipped)
}

// digits reads what a pattern has matched as a few digits, or as nothing.
func digits(text string) int {
	value, _ := strconv.Atoi(text)
	return value
}
