package worker_test

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
)

// BenchmarkJob times one job from its submission to its end, on the embedded broker.
func BenchmarkJob(b *testing.B) {
	block := strings.Repeat(strings.Repeat("word ", 15)+`page\n`, 1<<20/80)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, `{"text": "page`)
		for i := 0; i < 32 && r.URL.Path == "/large"; i++ {
			_, _ = io.WriteString(w, block)
		}
		_, _ = io.WriteString(w, `", "ok": true}`)
	}))
	defer server.Close()
	const whole = `input: {url: "%[1]s/%[2]s"}, deliver: {url: "%[1]s", json: {text: "{{ result }}"}},
  http: {url: "%[1]s/%[2]s", multipart: [{name: f, file: input}], rules: [{when: "json.ok != true", then: fail}], result: "{{ json.text }}"}`
	for _, c := range []struct{ name, worker string }{
		{"command", `command: [cat]`},
		{"call", fmt.Sprintf(`http: {url: %q}`, server.URL)},
		{"100 slices", fmt.Sprintf(`slices: {pages: "100", size: 1}, http: {url: "%s?{{ slice.range }}"}`, server.URL)},
		{"download to callback", fmt.Sprintf(whole, server.URL, "small")},
		{"download to callback, 32 MiB", fmt.Sprintf(whole, server.URL, "large")},
	} {
		b.Run(c.name, func(b *testing.B) {
			settings, err := config.Parse("gantry.yaml", fmt.Appendf(nil, "data_dir: %q\nworker: {%s}", b.TempDir(), c.worker))
			require.NoError(b, err)
			e, err := engine.New(settings, engine.Options{Logger: slog.New(slog.DiscardHandler)})
			require.NoError(b, err)
			require.NoError(b, e.Start(b.Context()))
			defer func() { require.NoError(b, e.Stop(b.Context())) }()
			b.ReportAllocs()
			for b.Loop() {
				id, err := e.Submit(b.Context(), "urgent", engine.Submission{Body: []byte("job")})
				require.NoError(b, err)
				status, err := e.Await(b.Context(), id)
				require.NoError(b, err)
				require.Equal(b, gantry.StateDone, status.State, status.Error)
			}
		})
	}
}
