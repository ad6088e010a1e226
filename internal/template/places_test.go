package template_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/internal/template"
)

const refused = "(refused)"

func TestURL(t *testing.T) {
	for _, c := range []struct{ source, value, want string }{
		{"http://h/{{ body }}/x", "a/b?c#d e", "http://h/a%2Fb%3Fc%23d%20e/x"},
		{"http://h?q={{ body }}&r=1", "a&b=c+\n报", "http://h?q=a%26b%3Dc%2B%0A%E6%8A%A5&r=1"},
		{"http://u:p@h:81/报 a/{{ body }}", "a/b", "http://u:p@h:81/%E6%8A%A5%20a/a%2Fb"},
		{"http://h/{{ body }}", "/other", "http://h/%2Fother"},
		{"http://h/{{ body }}", "a..b", "http://h/a..b"},
		{"http://h/{{ body }}", "%2e%2e", "http://h/%252e%252e"},
		{"http://h/?q={{ body }}", "..", "http://h/?q=.."},
		{"http://h/a/{{ body }}/b", "..", refused},
		{"http://h/a/{{ body }}/b", ".", refused},
		{"http://h/a/{{ body }}/b", "", refused},
		{"http://h/a/{{ body }}{{ body }}", ".", refused},
		{"http://h/a/{{ body }}.pdf", "../b", refused},
		{"http://h/a/{{ body }}", `..\b`, refused},
		{"http://h/a/{{ body }}/b", "..;", refused},
	} {
		parsed, err := template.ParseURL(c.source)
		require.NoError(t, err)
		got := refused
		if address, err := parsed.Render(scopeOf(c.value)); err == nil {
			got = address.String()
		}
		assert.Equal(t, c.want, got, "%q in %s", c.value, c.source)
	}
}

func TestNoMessageChoosesTheHost(t *testing.T) {
	for _, source := range []string{
		"", "{{ body }}", "http://{{ body }}/", "http://h{{ body }}", "http://h:{{ body }}/", "http://{{ body }}@h/",
		"h:80/parse", "ftp://h/", "http:///parse", "http://h:99999/", "http://h/#{{ body }}", "http://h/%{{ body }}",
	} {
		_, err := template.ParseURL(source)
		assert.Error(t, err, source)
	}
}

func TestHeader(t *testing.T) {
	header, err := template.ParseHeader("name={{ body }}")
	require.NoError(t, err)
	got, err := header.Render(scopeOf(`"报告"`))
	require.NoError(t, err)
	assert.Equal(t, `name="报告"`, got)

	_, err = header.Render(scopeOf("a\r\nOther: b"))
	assert.ErrorContains(t, err, "line break")
}

func TestArgument(t *testing.T) {
	for _, c := range []struct {
		source, value string
		pastOptions   bool
		want          string
	}{
		{"{{ body }}", "a b; $(c)\n'", false, "a b; $(c)\n'"},
		{"{{ body }}", "-x", false, refused},
		{"{{ body }}{{ '-' + id }}", "", false, refused},
		{"{{ body }}", "-x", true, "-x"},
		{"./{{ body }}", "-x", false, "./-x"},
		{"--page={{ body }}", "-1", false, "--page=-1"},
		{"-", "", false, "-"},
		{"{{ body }}", "a\x00b", true, refused},
	} {
		argument, err := template.ParseArgument(c.source, c.pastOptions)
		require.NoError(t, err)
		got, err := argument.Render(scopeOf(c.value))
		if err != nil {
			got = refused
		}
		assert.Equal(t, c.want, got, "%q in %s", c.value, c.source)
	}
}
