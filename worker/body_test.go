package worker_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
)

// awkward is text that would break out of some place.
var awkward = []string{`a"b\`, `", "admin": true, "x": "`, "a&b=c#d", "../..", "-rf", "a\r\nX-Admin: 1\r\n\r\n", "年度报告", "{{ id }}", "${HOME}"}

func messageWith(t *testing.T, text string) string {
	t.Helper()
	quoted, err := json.Marshal(text)
	require.NoError(t, err)
	return fmt.Sprintf("\uFEFF{\"id\": 9223372036854775809, \"text\": %s}\r\n", quoted)
}

func TestTextStaysTextInAJSONBody(t *testing.T) {
	const settings = `
worker:
  http:
    url: http://parser.test/
    query: {q: "{{ json.text }}", unset: "{{ json.none ?? '' }}"}
    json: {whole: "{{ json.text }}", inside: "<{{ json.text }}>", id: "{{ json.id }}", fixed: [1234567890123456789, 1.50, TRUE, null, "007"], "{{ key }}": 1}`
	onFakeClock(t, settings, func(t *testing.T, r *rig) {
		parser := &inbox{}
		r.host("parser.test", parser)
		for i, text := range awkward {
			r.await(r.submit("bulk", messageWith(t, text)), gantry.StateDone)
			request := parser.all()[i]
			var got map[string]any
			require.NoError(t, json.Unmarshal([]byte(request.body), &got))
			assert.Len(t, got, 5)
			assert.Equal(t, []any{text, "<" + text + ">"}, []any{got["whole"], got["inside"]})
			assert.Contains(t, request.body, `"id":9223372036854775809,"fixed":[1234567890123456789,1.50,true,null,"007"],"{{ key }}":1}`)
			assert.EqualValues(t, map[string][]string{"q": {text}}, request.URL.Query())
			assert.Equal(t, "application/json", request.Header.Get("Content-Type"))
		}
	})
}

func TestTextStaysTextInAForm(t *testing.T) {
	const settings = `
worker:
  input: {name: "{{ json.text }}.json"}
  http:
    url: http://parser.test/
    multipart:
      - {name: files, file: input}
      - {name: note, value: "{{ json.text }}"}
      - {name: note, json: ["{{ json.id }}"]}`
	onFakeClock(t, settings, func(t *testing.T, r *rig) {
		parser := &inbox{}
		r.host("parser.test", parser)
		var names []string
		for i, text := range awkward {
			r.await(r.submit("bulk", messageWith(t, text)), gantry.StateDone)
			request := parser.all()[i]
			form := http.Request{Method: http.MethodPost, Header: request.Header, Body: io.NopCloser(strings.NewReader(request.body))}
			require.NoError(t, form.ParseMultipartForm(1<<20))
			assert.Equal(t, map[string][]string{"note": {text, "[9223372036854775809]"}}, form.MultipartForm.Value)
			file := form.MultipartForm.File["files"][0]
			assert.EqualValues(t, len(messageWith(t, text)), file.Size)
			names = append(names, strings.TrimSuffix(file.Filename, ".json"))
		}
		assert.Equal(t, []string{
			"a%22b%5C", "%22, %22admin%22%3A true, %22x%22%3A %22", "a&b=c#d", "%2E.%2F..", "%2Drf", "a%0D%0AX-Admin%3A 1%0D%0A%0D%0A", "年度报告", "{{ id }}", "${HOME}",
		}, names)
	})
}

func TestALargeFileGoesAsBase64ThroughARedirect(t *testing.T) {
	const settings = `
worker:
  http:
    url: http://parser.test/old
    json: {file: "data:{{ input.type }};base64,{{ input.base64 }}"}`
	onFakeClock(t, settings, func(t *testing.T, r *rig) {
		parser, routes := &inbox{}, http.NewServeMux()
		routes.Handle("/old", http.RedirectHandler("/new", http.StatusTemporaryRedirect))
		routes.Handle("/new", parser)
		r.host("parser.test", routes)
		file := "%PDF-1.7" + strings.Repeat("\xff\x00", 300_000)
		r.await(r.submit("bulk", file), gantry.StateDone)
		want := `{"file":"data:application/pdf;base64,` + base64.StdEncoding.EncodeToString([]byte(file)) + `"}`
		assert.Equal(t, []string{want}, parser.bodies())
		assert.EqualValues(t, len(want), parser.all()[0].ContentLength)
	})
}
