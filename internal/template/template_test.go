package template_test

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/template"
)

const document = `{"id": 9007199254740993, "long": 123456789012345678901234567890, "big": 1e21,
	"name": "hunter2", "none": null, "list": [1, "<b>"], "ok": true}`

func scopeOf(body string) *template.Scope {
	return template.NewScope(&gantry.Job{
		ID: "A1", Lane: "bulk", Attempt: 2, Born: time.Unix(0, 0), Tag: "pdf",
		Keys: []string{"k1", "k2"}, Properties: map[string]string{"to": "x"}, Body: []byte(body),
	})
}

func text(t *testing.T, source, body string) (string, error) {
	t.Helper()
	parsed, err := template.Parse(source)
	require.NoError(t, err)
	return parsed.Text(scopeOf(body))
}

func TestText(t *testing.T) {
	for source, want := range map[string]string{
		"{{id}} {{ lane }} {{ attempt }} {{ tag }} {{ keys[1] }}": "A1 bulk 2 pdf k2",
		"{{ born }} {{ properties.to }}":                          "1970-01-01T00:00:00Z x",
		"{{ json.id }} {{ json.id + 1 }} {{ string(json.long) }}": "9007199254740993 9007199254740994 123456789012345678901234567890",
		"{{ json.big }} {{ json.ok }} {{ json.list }}":            `1000000000000000000000 true [1,"<b>"]`,
		`{{ json.gone ?? "a" }} {{ properties.gone ?? "b" }}`:     "a b",
		`{{ "{{" }} {{ "}}" + id }} {{ {a: {b: 1}}.a.b }} }}`:     "{{ }}A1 1 }}",
		`{{{ id }}}`: "{A1}",
		"":           "",
	} {
		got, err := text(t, source, "\uFEFF"+document)
		require.NoError(t, err, source)
		assert.Equal(t, want, got)
	}
}

func TestTheBodyIsParsedOnlyWhenUsed(t *testing.T) {
	got, err := text(t, "{{ body }} {{ id }}", "not JSON")
	require.NoError(t, err)
	assert.Equal(t, "not JSON A1", got)
}

func TestFaultsOfTheJob(t *testing.T) {
	for _, c := range []struct{ source, body, want string }{
		{"{{ json.gone }}", document, "{{ json.gone }}: a field that it needs is missing or null"},
		{"{{ json.none }}", document, "missing"},
		{"{{ json.gone.deeper }}", document, "missing"},
		{"{{ string(json.gone) }}", document, "missing"},
		{`{{ json.gone + ".pdf" }}`, document, "missing"},
		{"{{ properties.gone }}", document, "missing"},
		{"{{ keys[2] }}", document, "missing"},
		{"{{ json.name + 1 }}", document, "string + int"},
		{"{{ int(json.name) }}", document, "wrong type or form"},
		{"{{ date(json.name) }}", document, "wrong type or form"},
		{"{{ json.id }}", "hunter2", "not JSON"},
		{"{{ json.id }}", `{"id": "hunter2"`, "ends too soon"},
		{"{{ json.id }}", `{"id": 1} hunter2`, "more follows"},
		{"{{ json.id }}", "{\"id\": \"\xbd\xe2\"}", "not UTF-8"},
	} {
		_, err := text(t, c.source, c.body)
		require.ErrorContains(t, err, c.want, c.source)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestFaultsOfTheTemplate(t *testing.T) {
	for source, want := range map[string]string{
		"{{ id":         `no "}}"`,
		"{{ }}":         "empty",
		"{{ id + }}":    "unexpected token",
		"{{ slice.a }}": "has no field a",
		"{{ page }}":    "unknown name page (the names are id, lane,",
	} {
		_, err := template.Parse(source)
		assert.ErrorContains(t, err, want)
	}
}

func TestOneExpressionKeepsItsType(t *testing.T) {
	for source, want := range map[string]any{
		"{{ json.id }}":   9007199254740993,
		"{{ json.long }}": json.Number("123456789012345678901234567890"),
		"{{ json.ok }}":   true,
		"{{ born }}":      time.Unix(0, 0).UTC(),
		"#{{ attempt }}":  "#2",
	} {
		parsed, err := template.Parse(source)
		require.NoError(t, err)
		got, err := parsed.Value(scopeOf(document))
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func sectionOf(text string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))
}

func answerOf(body string) *template.Answer {
	return &template.Answer{Status: 200, Body: sectionOf(body)}
}

func TestCondition(t *testing.T) {
	condition, err := template.ParseCondition("status == 200 && len(json.data) == 0")
	require.NoError(t, err)
	for body, want := range map[string]bool{`{"data": []}`: true, `{"data": [1]}`: false} {
		holds, err := condition.Holds(answerOf(body))
		require.NoError(t, err)
		assert.Equal(t, want, holds)
	}
	for _, body := range []string{"{}", "<html>"} {
		_, err := condition.Holds(answerOf(body))
		assert.Error(t, err, body)
	}
}
