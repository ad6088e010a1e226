package engine

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gantry/gantry/ledger"
)

const (
	maxGroupedLetters = 10_000
	maxErrorGroups    = 100
	maxGroupText      = 200
)

// DeadLetters are the newest 10,000 dead letters, in at most 100 groups, largest first.
type DeadLetters struct {
	Groups []ErrorGroup `json:"groups"`
	// Partial is true if there are more.
	Partial bool `json:"partial"`
}

// ErrorGroup is the dead letters with one cause.
type ErrorGroup struct {
	// Error is their [JobStatus.Cause]. As a [JobFilter.Error] it finds them, and others whose errors hold it.
	Error  string    `json:"error"`
	Jobs   int       `json:"jobs"`
	Latest time.Time `json:"latest"`
}

// inPages says where a sliced job failed, and not why.
var inPages = regexp.MustCompile(`^pages \d+-\d+: `)

func causeOf(text string) string {
	text, _, _ = strings.Cut(text[len(inPages.FindString(text)):], "\n")
	return strings.ToValidUTF8(text[:min(len(text), maxGroupText)], "")
}

// DeadLetters groups them by their error.
func (e *Engine) DeadLetters() (DeadLetters, error) {
	letters, at, read := DeadLetters{Groups: []ErrorGroup{}}, map[string]int{}, 0
	err := e.useLedger(func(l *ledger.Ledger) error {
		return l.EachDead(maxGroupedLetters+1, func(text string, ended time.Time) {
			if read++; read > maxGroupedLetters {
				return
			}
			text = causeOf(text)
			if _, known := at[text]; !known {
				at[text], letters.Groups = len(letters.Groups), append(letters.Groups, ErrorGroup{Error: text})
			}
			group := &letters.Groups[at[text]]
			if group.Jobs++; ended.After(group.Latest) {
				group.Latest = ended
			}
		})
	})
	slices.SortStableFunc(letters.Groups, func(a, b ErrorGroup) int { return cmp.Compare(b.Jobs, a.Jobs) })
	letters.Partial = read > maxGroupedLetters || len(letters.Groups) > maxErrorGroups
	letters.Groups = letters.Groups[:min(len(letters.Groups), maxErrorGroups)]
	return letters, err
}
