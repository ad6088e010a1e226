package filter

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind int

// The first four are in the order of tokenPattern's groups.
const (
	stringToken tokenKind = iota
	numberToken
	wordToken
	symbolToken
	endToken
)

var tokenPattern = regexp.MustCompile(`^(?:('(?:[^']|'')*')` +
	`|([+-]?(?:\d+[lL]|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?))` +
	`|([A-Za-z_$][\w$]*)` +
	`|(<>|<=|>=|[=<>(),]))`)

type token struct {
	kind tokenKind
	text string
	// position counts characters from 1.
	position int
}

// tokenize ends its answer with an endToken.
func tokenize(sql string) ([]token, error) {
	var tokens []token
	position := 1
	for {
		rest := strings.TrimLeftFunc(sql, unicode.IsSpace)
		position += utf8.RuneCountInString(sql[:len(sql)-len(rest)])
		if rest == "" {
			return append(tokens, token{kind: endToken, position: position}), nil
		}
		match := tokenPattern.FindStringSubmatch(rest)
		if match == nil {
			return nil, fmt.Errorf("cannot read %.10q at character %d; %s", rest, position, hint(rest[0]))
		}
		kind := stringToken
		for match[kind+1] == "" {
			kind++
		}
		tokens = append(tokens, token{kind: kind, text: match[0], position: position})
		sql = rest[len(match[0]):]
		position += utf8.RuneCountInString(match[0])
	}
}

func hint(first byte) string {
	switch first {
	case '\'':
		return "close the string with a single quote"
	case '"':
		return "put strings in single quotes"
	case '!':
		return "write <> for unequal"
	default:
		return "a property's name may hold only A-Z, a-z, 0-9, _ and $"
	}
}
