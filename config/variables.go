package config

import (
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// reference matches "$${", "${NAME}", and any other "${".
var reference = regexp.MustCompile(`\$\$\{|\$\{(?:([A-Za-z_][A-Za-z0-9_]*)\})?`)

// Variables returns the set environment variables that a settings file refers to.
func Variables(file []byte) map[string]string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), file) // Parse reports a file that is not text.
	found := map[string]string{}
	for _, match := range reference.FindAllSubmatch(text, -1) {
		if value := os.Getenv(string(match[1])); value != "" {
			found[string(match[1])] = value
		}
	}
	return found
}

// expandVariables replaces each ${NAME} in one pass, so that what a variable
// holds is only ever text.
func expandVariables(text string, isTemplate bool) (string, *fault) {
	var (
		expanded strings.Builder
		unset    []string
		done     int
	)
	for _, match := range reference.FindAllStringSubmatchIndex(text, -1) {
		start, end := match[0], match[1]
		expanded.WriteString(text[done:start])
		done = end
		switch {
		case text[start:end] == "$${":
			expanded.WriteString("${")
			continue
		case isTemplate && strings.HasPrefix(text[start:], "${{"):
			expanded.WriteString("${") // a dollar sign, then an expression
			continue
		case match[2] < 0:
			return "", &fault{`"${" does not start a ${NAME}`, `write only a variable's name between the braces, or "$${" for a literal "${"`}
		case isTemplate && strings.LastIndex(text[:start], "{{") > strings.LastIndex(text[:start], "}}"):
			return "", &fault{"a ${NAME} inside {{ }} would be run as an expression", "move it outside the braces"}
		}
		name := text[match[2]:match[3]]
		value, set := os.LookupEnv(name)
		if !set {
			unset = append(unset, name)
		}
		if isTemplate {
			value = strings.ReplaceAll(value, "{", `{{"{"}}`)
		}
		expanded.WriteString(value)
	}
	if len(unset) > 0 {
		return "", &fault{
			"the environment variable " + strings.Join(unset, " is not set, and ") + " is not set",
			"set it, or write $${" + unset[0] + "} to pass the text on as it is",
		}
	}
	return expanded.String() + text[done:], nil
}
