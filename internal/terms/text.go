package terms

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	// maxValue bounds the work that one time or duration can ask for.
	maxValue = 128
	// maxQuoted is how many characters of a value an error shows.
	maxQuoted = 48
)

// bare removes what surrounds a value: white space, and the quotes that a JSON
// encoder leaves. Formatters and people also put other spaces inside.
func bare(text string) string {
	text = strings.TrimSpace(text)
	if last := len(text) - 1; last > 0 && text[0] == text[last] && (text[0] == '"' || text[0] == '\'') {
		text = text[1:last]
	}
	return strings.Join(strings.Fields(text), " ")
}

func quote(text string) string {
	if utf8.RuneCountInString(text) > maxQuoted {
		return fmt.Sprintf("%.*q...", maxQuoted, text)
	}
	return fmt.Sprintf("%q", text)
}
