package config

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Load reads a YAML file and returns its resolved settings. Every error is an
// [*Error].
func Load(path string) (Config, error) {
	data, err := os.ReadFile(path) //nolint:gosec // The operator names the file.
	if err != nil {
		if failed, ok := errors.AsType[*fs.PathError](err); ok {
			err = failed.Err
		}
		return Config{}, &Error{File: path, Problems: []Problem{{
			Cause: "cannot read the settings: " + err.Error(),
			Fix:   "give the path of a YAML file",
		}}}
	}
	return Parse(path, data)
}

// Parse returns the resolved settings that data holds as YAML. Every error is
// an [*Error], with name as its file.
func Parse(name string, data []byte) (Config, error) {
	root, problem := parseDocument(data)
	if problem != nil {
		return Config{}, &Error{File: name, Problems: []Problem{*problem}}
	}
	var settings Config
	reader := newDecoder()
	if root != nil {
		reader.decode(root, reflect.ValueOf(&settings).Elem(), place{})
	}
	settings = settings.withDefaults()

	found := reader.problems
	for _, problem := range settings.check() {
		// A value that could not be read would otherwise be reported as missing too.
		if !reader.failedAt(problem.Path) {
			problem.Line = reader.lineOf(problem.Path)
			found = append(found, problem)
		}
	}
	if len(found) > 0 {
		slices.SortStableFunc(found, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
		return Config{}, &Error{File: name, Problems: found}
	}
	return settings, nil
}

// parseDocument returns the top node of the only document, or nil if data has none.
func parseDocument(data []byte) (*yaml.Node, *Problem) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, notText(0)
	}
	for i, line := range bytes.Split(text, []byte("\n")) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, notText(i + 1)
		}
	}

	var root *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxProblem(err)
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			return nil, &Problem{Line: document.Line, Cause: "a second YAML document starts here", Fix: `remove the "---" line`}
		default:
			root = document.Content[0]
		}
	}
}

func notText(line int) *Problem {
	return &Problem{Line: line, Cause: "this is not UTF-8 text", Fix: "save the file as UTF-8"}
}

var (
	syntaxLine = regexp.MustCompile(`^line (\d+): `)
	// The "anchor" may be an unquoted secret that starts with a star.
	anchorName = regexp.MustCompile(`anchor '.*' `)
)

func syntaxProblem(err error) *Problem {
	cause := anchorName.ReplaceAllString(strings.TrimPrefix(err.Error(), "yaml: "), "anchor ")
	problem := &Problem{Fix: "here and below, check that the indentation is of spaces, " +
		`and that values with ${NAME}, {{ }}, ": " or a leading symbol are in quotes`}
	if match := syntaxLine.FindStringSubmatch(cause); match != nil {
		problem.Line, _ = strconv.Atoi(match[1])
		cause = cause[len(match[0]):]
	} else if !strings.Contains(cause, "anchor") && !strings.Contains(cause, "control") {
		problem.Line = 1 // The library names every line but the first.
	}
	problem.Cause = "not valid YAML: " + cause
	return problem
}
