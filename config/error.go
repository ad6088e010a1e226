package config

import (
	"fmt"
	"strings"
)

// Error lists everything that is wrong with some settings.
type Error struct {
	// File is empty for settings that were made in Go.
	File     string
	Problems []Problem
}

// Problem is one fault in the settings. It never holds a secret.
type Problem struct {
	// Line counts from 1, and is 0 when it is not known.
	Line int
	// Path names the key, as in "lanes[0].filter.tag".
	Path  string
	Cause string
	Fix   string
}

// Error gives a line per problem, as "file:line: path: cause; fix".
func (e *Error) Error() string {
	lines := make([]string, len(e.Problems))
	for i, problem := range e.Problems {
		lines[i] = problem.describe(e.File)
	}
	return strings.Join(lines, "\n")
}

func (p Problem) describe(file string) string {
	var text strings.Builder
	switch {
	case p.Line > 0:
		fmt.Fprintf(&text, "%s:%d: ", file, p.Line)
	case file != "":
		text.WriteString(file + ": ")
	}
	if p.Path != "" {
		text.WriteString(p.Path + ": ")
	}
	text.WriteString(p.Cause)
	if p.Fix != "" {
		text.WriteString("; " + p.Fix)
	}
	return text.String()
}

// problems collects faults, so that one run reports them all.
type problems []Problem

func (p *problems) add(path, cause, fix string) {
	*p = append(*p, Problem{Path: path, Cause: cause, Fix: fix})
}

func childPath(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

func itemPath(path string, index int) string { return fmt.Sprintf("%s[%d]", path, index) }

func parentPath(path string) string { return path[:max(0, strings.LastIndexAny(path, ".["))] }
