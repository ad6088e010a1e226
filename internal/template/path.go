package template

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxFileName is the limit of common file systems, in bytes.
const maxFileName = 255

// Path is a template for the name of a file inside a folder. Only its literal
// text can name subfolders.
type Path struct{ template *Template }

// ParsePath compiles source.
func ParsePath(source string) (*Path, error) {
	parsed, err := Parse(source)
	if err != nil {
		return nil, err
	}
	var shape strings.Builder
	for _, part := range parsed.parts {
		if shape.WriteString(part.literal); part.expression != nil {
			shape.WriteByte('x')
		}
	}
	if !filepath.IsLocal(shape.String()) {
		return nil, errors.New("the name leads out of the folder")
	}
	return &Path{parsed}, nil
}

// Render returns the name for a job, with room left for a suffix of so many bytes.
func (p *Path) Render(scope Source, suffix int) (string, error) {
	name, err := p.template.render(scope, func(before, value string) (string, error) {
		if value == "" {
			return "", errors.New("the value is empty, which would change the file's name")
		}
		return EscapeFileName(value, strings.Trim(before[strings.LastIndex(before, "/")+1:], ".") == ""), nil
	})
	for step := range strings.SplitSeq(name, "/") {
		if len(step) > maxFileName-suffix {
			return "", fmt.Errorf("the file's name is over %d bytes long", maxFileName-suffix)
		}
	}
	return name, err
}

// EscapeFileName percent-encodes what has a meaning in a file's name on some
// system, so that different texts stay different. At the start of a name, that
// includes "." and "-".
func EscapeFileName(text string, atStart bool) string {
	var escaped strings.Builder
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		if unicode.IsControl(r) || r == utf8.RuneError || strings.ContainsRune(`/\%:*?"<>|`, r) || atStart && i == 0 && (r == '.' || r == '-') {
			for _, c := range []byte(text[i : i+size]) {
				fmt.Fprintf(&escaped, "%%%02X", c)
			}
		} else {
			escaped.WriteRune(r)
		}
		i += size
	}
	return escaped.String()
}
