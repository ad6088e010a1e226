//go:build rocketmq

package e2e

import (
	"encoding/json"
	"fmt"
	"index/suffixarray"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
)

// manuals holds the PDFs of the Debian package r-doc-pdf.
const manuals = "/usr/share/R/doc/manual/"

// application is what a parser's user runs: it serves files, and takes callbacks.
type application struct {
	*scene
	dir, url  string
	downloads journal[string]
	reports   journal[report]
}

// report is a callback's body.
type report struct {
	File, Error, Text string
	State             gantry.State
}

func newApplication(t *testing.T) *application {
	t.Helper()
	a := &application{scene: newScene(t), dir: t.TempDir()}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /files/{name}", func(w http.ResponseWriter, r *http.Request) {
		a.downloads.add(r.PathValue("name"))
		http.ServeFile(w, r, a.path(r.PathValue("name")))
	})
	routes.HandleFunc("POST /parsed", func(_ http.ResponseWriter, r *http.Request) {
		var body report
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&body))
		a.reports.add(body)
	})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	a.url = server.URL
	return a
}

// worker returns the settings of a preset with more keys, which serves the application.
func (a *application) worker(preset, keys string) string {
	return fmt.Sprintf(`worker:
  preset: %[1]s
  input: {url: "{{ json.url }}", allow_hosts: [%[2]q]}
  deliver:
    url: %[2]s/parsed
    json: {file: "{{ json.file }}", state: "{{ state }}", error: "{{ error }}", text: "{{ result.text }}"}
  %[3]s
`, preset, a.url, keys)
}

func (a *application) path(name string) string { return filepath.Join(a.dir, name) }

func (a *application) write(name, content string) {
	a.t.Helper()
	require.NoError(a.t, os.WriteFile(a.path(name), []byte(content), 0o600))
}

// tool runs a program among the files, and returns its output.
func (a *application) tool(program string, arguments ...string) string {
	a.t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(a.t.Context(), program, arguments...)
	command.Dir, command.Stderr = a.dir, &stderr
	output, err := command.Output()
	require.NoError(a.t, err, "%s: %s; .ci/run lists the packages that the tests need", command, &stderr)
	return string(output)
}

// upload announces a file, and returns the job's id.
func (a *application) upload(lane config.Lane, name string) string {
	a.t.Helper()
	return a.send(lane, fmt.Sprintf(`{"file": %q, "url": "%s/files/%[1]s"}`, name, a.url))
}

func (a *application) awaitReport(name string) report {
	a.t.Helper()
	return a.reports.await(a.t, "the callback for "+name, 1, func(r report) bool { return r.File == name })[0]
}

// awaitText expects a file to be parsed, from one download.
func (a *application) awaitText(name string) string {
	a.t.Helper()
	end := a.awaitReport(name)
	require.Equal(a.t, gantry.StateDone, end.State, "%s: %s", name, end.Error)
	assert.Len(a.t, a.downloads.matching(func(file string) bool { return file == name }), 1, "downloads of %s", name)
	return end.Text
}

// assertBadFilesAreReported spoils a PDF in several ways. Only the parser can
// refuse noise.docx, and refusal is what it says.
func (a *application) assertBadFilesAreReported(pdf, refusal string) {
	a.t.Helper()
	whole := a.tool("cat", pdf)
	a.write("truncated.pdf", whole[:len(whole)/2])
	a.write("noise.docx", strings.Repeat("\x00\x9f\x13\xfe", 500))
	a.tool("qpdf", "--encrypt", "user", "owner", "256", "--", pdf, "locked.pdf")
	reasons := map[string]string{"truncated.pdf": "is truncated", "locked.pdf": "is encrypted", "deleted.pdf": "does not exist", "noise.docx": refusal}
	for name := range reasons {
		a.upload(a.bulk, name)
	}
	for name, reason := range reasons {
		end := a.awaitReport(name)
		assert.Equal(a.t, gantry.StateDead, end.State, name)
		assert.Contains(a.t, end.Error, reason)
	}
}

// pagesOf returns the text of each page of a PDF, as poppler reads it.
func (a *application) pagesOf(pdf string) []string {
	a.t.Helper()
	return strings.Split(strings.TrimSuffix(a.tool("pdftotext", "-raw", pdf, "-"), "\f"), "\f")
}

// notText matches the images that MinerU inlines, and all but letters and digits.
var notText = regexp.MustCompile(`base64,[^)"]*|[^a-zA-Z0-9]+`)

// assertEachPageOnceInOrder finds each page by its lines that no other page has.
// A parser may drop, misread or move some, so the middle one of those that it
// gives exactly once stands for the page.
func assertEachPageOnceInOrder(t *testing.T, pages []string, result string) {
	t.Helper()
	bare := func(text string) []byte { return notText.ReplaceAll([]byte(text), nil) }
	source, parsed, previous := suffixarray.New(bare(strings.Join(pages, ""))), suffixarray.New(bare(result)), -1
	for i, page := range pages {
		var places []int
		for line := range strings.Lines(page) {
			text := bare(line)
			if found := parsed.Lookup(text, 2); len(text) >= 12 && len(found) == 1 && len(source.Lookup(text, 2)) == 1 {
				places = append(places, found[0])
			}
		}
		if assert.NotEmpty(t, places, "page %d is missing or repeated", i+1) {
			slices.Sort(places)
			middle := places[len(places)/2]
			assert.Greater(t, middle, previous, "page %d is out of order", i+1)
			previous = middle
		}
	}
}
