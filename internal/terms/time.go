package terms

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"
)

// The years that a time may have, in UTC. The last leaves room to add to it.
const (
	firstYear = 1970
	lastYear  = 9998
)

const fixTime = "write one such as 2025-01-05T10:00:00+08:00, or Unix seconds or milliseconds"

var (
	number   = regexp.MustCompile(`^\+?\d+(\.\d+)?([eE][+-]?\d{1,2})?$`)
	yearLast = regexp.MustCompile(`^\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}\b`)

	errNoTime = errors.New("is not a time; " + fixTime)
	errYears  = fmt.Errorf("is outside the years %d to %d; %s", firstYear, lastYear, fixTime)
)

// Zone loads the timezone setting. It returns nil if that is empty.
func Zone(name string) (*time.Location, error) {
	if name == "" {
		return nil, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("timezone: %w", err)
	}
	return zone, nil
}

// ParseTime reads a time as producers write it, and returns it in UTC. A time
// that names no zone is in the given one, and is refused if that is nil.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	moment, err := parseTime(bare(text), zone)
	if moment = moment.UTC(); err == nil && (moment.Year() < firstYear || moment.Year() > lastYear) {
		err = errYears
	}
	if err != nil {
		return time.Time{}, fmt.Errorf("%s %w", quote(text), err)
	}
	return moment, nil
}

func parseTime(text string, zone *time.Location) (time.Time, error) {
	switch {
	case len(text) > maxValue:
		return time.Time{}, errNoTime
	case number.MatchString(text):
		return parseUnix(text)
	case number.MatchString(strings.TrimPrefix(text, "-")):
		return time.Time{}, errYears
	case yearLast.MatchString(text):
		return time.Time{}, errors.New("is ambiguous, since countries order day and month differently; put the year first, as in 2025-01-05 10:00:00")
	default:
		return parseCalendar(text, zone)
	}
}

// Bounds on the number in a Unix time.
var (
	leastSeconds      = big.NewRat(1e8, 1)  // 1973
	leastMilliseconds = big.NewRat(1e11, 1) // 1973, or as seconds the year 5138
	tooManyForUnix    = big.NewRat(1e15, 1)
)

func parseUnix(text string) (time.Time, error) {
	// A float64 would move a fraction by some hundred nanoseconds, either way.
	seconds, ok := new(big.Rat).SetString(text)
	switch {
	case !ok:
		return time.Time{}, errNoTime
	case isPackedDate(text):
		return time.Time{}, errors.New("is ambiguous: it could be a date or a Unix time; " + fixTime)
	case seconds.Sign() > 0 && seconds.Cmp(leastSeconds) < 0:
		return time.Time{}, errors.New("is too small for a Unix time, and may be meant as a wait; give it as a delay, or " + fixTime)
	case seconds.Cmp(tooManyForUnix) >= 0:
		return time.Time{}, errYears
	case seconds.Cmp(leastMilliseconds) >= 0:
		seconds.Quo(seconds, big.NewRat(1000, 1))
	}
	billion := big.NewInt(1e9)
	nanoseconds := new(big.Int).Mul(seconds.Num(), billion)
	whole, rest := new(big.Int).QuoRem(nanoseconds.Quo(nanoseconds, seconds.Denom()), billion, new(big.Int))
	return time.Unix(whole.Int64(), rest.Int64()), nil
}

// isPackedDate spots yyyyMMdd, alone or with HHmm or HHmmss. Ten and thirteen
// digits are left to Unix time, which has them in this century.
func isPackedDate(digits string) bool {
	const layout = "20060102150405"
	if size := len(digits); size != 8 && size != 12 && size != 14 {
		return false
	}
	date, err := time.Parse(layout[:len(digits)], digits)
	return err == nil && date.Year() >= firstYear && date.Year() < 2200
}
