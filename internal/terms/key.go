package terms

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode/utf8"
)

// MaxKey is the length, in bytes, of the longest key that is kept as it is.
const MaxKey = 200

// Key returns a key as the ledger holds it: trimmed, and if it is over [MaxKey],
// its start and its SHA-256. The key of a key is that key.
func Key(text string) string {
	text = strings.TrimSpace(text)
	if len(text) <= MaxKey {
		return text
	}
	digest := fmt.Sprintf("#%x", sha256.Sum256([]byte(text)))
	cut := MaxKey - len(digest)
	for cut > 0 && !utf8.RuneStart(text[cut]) {
		cut--
	}
	return text[:cut] + digest
}

// checkedKey refuses what not every database can hold as text.
func checkedKey(source, text string) (string, error) {
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return "", fmt.Errorf("%s: %s is not UTF-8 text without NUL; encode it, for example as Base64", source, quote(text))
	}
	return Key(text), nil
}
