package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSecretsAreHidden(t *testing.T) {
	const value = `p@ss w/<é>"+😀`
	inJSON, err := json.Marshal(value)
	require.NoError(t, err)
	secrets := newSecrets(map[string]string{"KEY": value, "START": value[:4], "SLOTS": "1"})
	for text, want := range map[string]string{
		"a " + value + " 1":                                "a ${KEY} 1",
		url.QueryEscape(value) + url.PathEscape(value):     "${KEY}${KEY}",
		string(inJSON):                                     `"${KEY}"`,
		"http://me:a@b@host/a@b http://token@host":         "http://me:[hidden]@host/a@b http://[hidden]@host",
		"/a?X-Amz-Signature=abc&page=2&api_key=k":          "/a?X-Amz-Signature=[hidden]&page=2&api_key=[hidden]",
		`{"u": "/a?b=2\u0026sig=abc", "apiKey": "a\"b"}`:   `{"u": "/a?b=2\u0026sig=[hidden]", "apiKey": "[hidden]"}`,
		`--read-token=abc {"read_token": "abc"}`:           `--read-token=[hidden] {"read_token": "[hidden]"}`,
		"--api-key=abc":                                    "--api-key=[hidden]",
		`{"max_tokens": "5", "url": "http://host:80/a?b"}`: `{"max_tokens": "5", "url": "http://host:80/a?b"}`,
	} {
		assert.Equal(t, want, secrets.hide(text))
	}
}

// taskServer is a file server, a parser with tasks and a callback.
type taskServer struct {
	url, settings string
	connections   atomic.Int32
	delivered     chan string
}

func newTaskServer(t *testing.T) *taskServer {
	t.Helper()
	s := &taskServer{delivered: make(chan string, 1)}
	var polls atomic.Int32
	routes := http.NewServeMux()
	routes.HandleFunc("GET /files/a.bin", answering(http.StatusOK, "\x00\x01\x02"))
	routes.HandleFunc("POST /second/tasks", func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer literal-key", r.Header.Get("Authorization"))
		answering(http.StatusAccepted, fmt.Sprintf(`{"id": %q}`, r.FormValue("pages")))(w, r)
	})
	routes.HandleFunc("GET /second/tasks/{id}", func(w http.ResponseWriter, r *http.Request) {
		if polls.Add(1)%3 != 0 {
			w.WriteHeader(http.StatusAccepted)
		}
		_, _ = io.WriteString(w, "p"+r.PathValue("id"))
	})
	routes.HandleFunc("POST /parsed", func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.delivered <- string(body)
	})
	server := httptest.NewUnstartedServer(routes)
	server.Config.ConnState = func(net.Conn, http.ConnState) { s.connections.Add(1) }
	server.Start()
	t.Cleanup(server.Close)
	t.Setenv("TRY_KEY", "s3cret &value")
	t.Chdir(t.TempDir())
	s.settings = writeFile(t, "a.yaml", strings.ReplaceAll(`
worker:
  targets: ["URL/first", "URL/second"]
  input: {url: "{{ json.url }}", allow_hosts: ["URL"]}
  slices: {pages: "{{ json.pages }}", size: 2}
  http:
    url: "{{ target }}/tasks"
    query: {who: "${TRY_KEY}"}
    headers: {Authorization: Bearer literal-key}
    multipart: [{name: file, file: input}, {name: pages, value: "{{ slice.first }}-{{ slice.last }}"}, {name: note, value: "{{ json.note }} {{ tag }} {{ lane }} {{ properties.a }}"}]
    poll: {url: "{{ target }}/tasks/{{ response.call.id }}"}
  deliver: {url: "URL/parsed", json: {state: "{{ state }}", parts: "{{ result }}"}}
`, "URL", server.URL))
	s.url = server.URL
	return s
}

func (s *taskServer) try(t *testing.T, file string, flags ...string) ending {
	t.Helper()
	body := fmt.Sprintf(`{"url": "%s/files/%s?Signature=s3cret", "pages": 3, "note": "\u001b[2J"}`, s.url, file)
	ended := invoke(body, append([]string{"try", "-c", s.settings, "-", "--target", "2", "--lane", "bulk", "--tag", "pdf", "--property", "a=b"}, flags...)...)
	assert.NotRegexp(t, "s3cret|literal-key|\x1b", ended.stdout+ended.stderr)
	made, err := os.ReadDir(".")
	require.NoError(t, err)
	assert.Empty(t, made)
	return ended
}

func TestTryShowsAndMakesNoCall(t *testing.T) {
	server := newTaskServer(t)
	ended := server.try(t, "a.bin")
	require.Equal(t, exitSuccess, ended.status, ended.stderr)
	assert.Regexp(t, `(?s)GET \S+/a.bin\?Signature=\[hidden].*POST \S+/second/tasks\?who=\${TRY_KEY}\nAuthorization: \[hidden].*`+
		`the file placeholder.pdf.*pages: 1-2\nnote: \\x1b\[2J pdf bulk b\n.*POST \S+/parsed`, ended.stdout)
	assert.Zero(t, server.connections.Load())
}

func TestTryCallsAndDeliversOnRequest(t *testing.T) {
	server := newTaskServer(t)
	ended := server.try(t, "a.bin", "--call")
	require.Equal(t, exitSuccess, ended.status, ended.stderr)
	assert.Equal(t, "p1-2p3-3", ended.stdout)
	assert.Equal(t, 1, strings.Count(ended.stderr, "/tasks/1-2"))
	assert.Contains(t, ended.stderr, "not delivered")
	require.Empty(t, server.delivered)

	require.Equal(t, exitSuccess, server.try(t, "a.bin", "--call", "--deliver").status)
	require.Len(t, server.delivered, 1)
	assert.JSONEq(t, `{"state": "done", "parts": ["p1-2", "p3-3"]}`, <-server.delivered)

	ended = server.try(t, "gone.bin", "--call", "--deliver")
	assert.Equal(t, exitFailure, ended.status)
	assert.Contains(t, ended.stderr, "would dead-letter the job: the file does not exist")
	require.Len(t, server.delivered, 1)
	assert.Contains(t, <-server.delivered, "dead")
}

func TestTryOnOtherBodiesAndWorkers(t *testing.T) {
	const post = `worker: {http: {url: "http://parser.invalid/a"}}`
	for _, c := range []struct {
		settings, body, want string
		status               int
	}{
		{post, "\xff\x00", `\(2 B of application/octet-stream\)`, exitSuccess},
		{post, strings.Repeat("文", readText), `\n文+\.\.\. \(768 KiB in all\)`, exitSuccess},
		{post, `{"a": "%PDF-1.7"}`, `\n{"a": "%PDF-1.7"}\n`, exitSuccess},
		{post, "", `it is empty`, exitFailure},
		{`worker: {http: {url: "http://parser.invalid/{{ json.id }}"}}`, "{}", `dead-letter.*json.id`, exitFailure},
		{`{lanes: [{name: a, due: "{{ body }}"}], ` + post + `}`, "soon", `dead-lettered on arrival`, exitFailure},
		{`worker: {publish: {topic: "{{ body }}"}}`, "orders", `To orders`, exitSuccess},
		{`worker: {command: [gantry-no-such-program]}`, "a", `a.yaml: worker.command\[0]`, exitUsage},
	} {
		ended := invoke(c.body, "try", "-c", writeFile(t, "a.yaml", c.settings), "-")
		assert.Equal(t, c.status, ended.status, c.settings)
		assert.Regexp(t, c.want, ended.stdout+ended.stderr)
	}
}
