package config_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/config"
)

func amendedPreset(t *testing.T, name, keys string) config.Worker {
	t.Helper()
	settings := parse(t, "worker: {preset: "+name+", "+keys+"}")
	again, err := settings.Resolve()
	require.NoError(t, err)
	require.Equal(t, settings, again, "resolving twice must not amend twice")
	return settings.Worker
}

func TestEveryPresetIsASettingsFileWithOnlyAWorker(t *testing.T) {
	require.Equal(t, []string{"docling", "embeddings", "mineru", "ocrmypdf", "openai", "tika", "unstructured"}, config.Presets())
	for _, name := range config.Presets() {
		t.Run(name, func(t *testing.T) {
			text, known := config.PresetText(name)
			require.True(t, known)
			assert.True(t, strings.HasPrefix(string(text), "# "), "gantry init shows the leading comment")
			assert.NotContains(t, string(text), "${")

			asFile := parse(t, string(text))
			assert.True(t, asFile.Worker.Described())
			assert.Equal(t, asFile, parse(t, "worker: {preset: "+name+"}"))
			assert.False(t, amendedPreset(t, name, "slices: off").Sliced())
			if asFile.Worker.HTTP != nil {
				assert.Len(t, asFile.Worker.Targets, 1)
				assert.Equal(t, []string{"http://a", "http://b"}, amendedPreset(t, name, "targets: [http://a, http://b]").Targets)
			}
		})
	}
}

func TestKeysAmendAPreset(t *testing.T) {
	ownRule := config.Rule{When: "status == 418", Then: config.Busy}
	for _, c := range []struct {
		name, preset, keys string
		// change turns the plain preset into what is expected.
		change func(w *config.Worker)
	}{
		{"a header is added", "mineru", "http: {headers: {Authorization: k}}", func(w *config.Worker) {
			w.HTTP.Headers = map[string]config.Secret{"Authorization": "k"}
		}},
		{"a header is replaced in any case", "tika", "http: {headers: {accept: text/html}}", func(w *config.Worker) {
			delete(w.HTTP.Headers, "Accept")
			w.HTTP.Headers["accept"] = "text/html"
		}},
		{"query parameters merge", "mineru", "http: {query: {tier: basic, ocr_mode: ocr}}", func(w *config.Worker) {
			w.HTTP.Query["tier"], w.HTTP.Query["ocr_mode"] = "basic", "ocr"
		}},
		{"JSON fields merge", "openai", "http: {json: {model: qwen, seed: 1234567890123456789}}", func(w *config.Worker) {
			w.HTTP.JSON = `{"messages":[{"role":"user","content":"{{ input.text }}"}],"model":"qwen","seed":1234567890123456789}`
		}},
		{"parts merge by name", "unstructured", "http: {multipart: [{name: strategy, value: fast}, {name: languages, value: deu}]}", func(w *config.Worker) {
			w.HTTP.Multipart = []config.Part{{Name: "files", File: "input"}, {Name: "strategy", Value: "fast"}, {Name: "languages", Value: "deu"}}
		}},
		{"another kind of body replaces the preset's", "openai", "http: {raw: text}", func(w *config.Worker) {
			w.HTTP.JSON, w.HTTP.Raw = "", "text"
		}},
		{"a step's own rules go first", "docling", "http: {poll: {rules: [{when: status == 418, then: busy}]}}", func(w *config.Worker) {
			w.HTTP.Poll.Rules = append([]config.Rule{ownRule}, w.HTTP.Poll.Rules...)
		}},
		{"a command's own rules go first", "ocrmypdf", "rules: [{when: status == 418, then: busy}]", func(w *config.Worker) {
			w.Rules = append([]config.Rule{ownRule}, w.Rules...)
		}},
		{"a size replaces the target time", "mineru", "slices: {size: 5}", func(w *config.Worker) {
			w.Slices = &config.Slices{Size: 5}
		}},
		{"a page count keeps the target time", "mineru", `slices: {pages: "{{ json.pages }}"}`, func(w *config.Worker) {
			w.Slices = &config.Slices{Pages: "{{ json.pages }}", Target: 10 * time.Second}
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			expected := amendedPreset(t, c.preset, "")
			c.change(&expected)
			assert.Equal(t, expected, amendedPreset(t, c.preset, c.keys))
		})
	}
}
