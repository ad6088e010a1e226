package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCompletion(t *testing.T) {
	routes, url := scriptedEngine(t)
	routes.HandleFunc("GET /v1/status", answering(http.StatusOK,
		`{"lanes": [{"name": "chat"}, {"name": "bulk"}], "slots": [{"slot": 1, "state": "free"}, {"slot": 2, "state": "unknown"}]}`))
	routes.HandleFunc("GET /v1/jobs", func(w http.ResponseWriter, r *http.Request) {
		pages := map[string]string{"": `{"jobs": [{"id": "A1"}, {"id": "B1"}, {"id": "A$(x)"}, {"id": "A\nB"}]}`, "dead": `{"jobs": [{"id": "B1"}]}`}
		answering(http.StatusOK, pages[r.URL.Query().Get("state")])(w, r)
	})
	gone := httptest.NewServer(http.NotFoundHandler())
	gone.Close()
	t.Setenv(serverVariable, url)
	t.Chdir(t.TempDir())
	file := writeFile(t, "a.yaml", `{token: "${NOT_SET}", lanes: [{name: scans}]}`)

	// The last word is cobra's directive: 0 for files, 8 for those with these endings, and 4 or 36 for none.
	for line, want := range map[string]string{
		"send ":                            "chat bulk :36",
		"send bulk ":                       ":0",
		"pause chat ":                      "bulk :36",
		"promote --to c":                   "chat :36",
		"show A":                           "A1 :36",
		"retry ":                           "B1 :36",
		"release ":                         "2 :36",
		"status ":                          ":4",
		"init miner":                       "mineru",
		"check -c ":                        "yaml yml :8",
		"peek ":                            "urgent bulk :36",
		"seek -c " + file + " ":            "scans :36",
		"seek bulk --to ":                  "earliest latest :4",
		"send --server " + gone.URL + " ":  ":36",
		"retry --server " + gone.URL + " ": ":36",
	} {
		ended := invoke("", append([]string{"__completeNoDesc"}, strings.Split(line, " ")...)...)
		assert.Regexp(t, "^"+want+`\b`, strings.Join(strings.Fields(ended.stdout), " "), line)
		assert.NotContains(t, ended.stderr, "rror", line)
	}
}
