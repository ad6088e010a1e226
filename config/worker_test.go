package config_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/gantry/gantry/config"
)

const foundingCase = `# 文档解析
worker:
  input:
    url: "{{ json.fileUrl }}"
    allow_hosts: [files.example.com]
    refresh: {url: "http://app/files/{{ json.fileId }}/url"}
    max_size: 200MB
  slices: {target: 10s}
  http:
    url: "http://parser:8000/v1/tasks?page_range={{ slice.first }}-{{ slice.last }}"
    headers: {Authorization: "Bearer ${PARSER_KEY}"}
    multipart: [{name: files, file: input}]
    poll:
      url: "http://parser:8000/v1/tasks/{{ response.call.task_id }}"
      rules:
        - {when: "json.status in ['queued', 'running']", then: pending}
        - {when: "json.status == '失败'", then: fail}
    fetch: {url: "http://parser:8000/v1/tasks/{{ response.call.task_id }}/result"}
    idle: {url: "http://parser:8000/v1/parse/jobs?status=queued,running", when: "len(json.data) == 0"}
    cooldown: manual
  deliver:
    url: http://app/parsed
    json:
      fileId: "{{ json.fileId }}"
      parts: "{{ result }}"
      key: ${PARSER_KEY}
      说明: |
        一
        二
`

func TestAWorkerReadsTheSameHoweverItIsSaved(t *testing.T) {
	t.Setenv("PARSER_KEY", `k"{{ id }}`)
	clean, err := config.Parse("gantry.yaml", []byte(foundingCase))
	require.NoError(t, err)
	assert.Equal(t, config.Manual, clean.Worker.Cooldown())
	assert.Equal(t, "GET", clean.Worker.HTTP.Poll.Method)
	assert.Contains(t, clean.Worker.Deliver.JSON, `"说明":"一\n二\n"`)
	again, err := clean.Resolve()
	require.NoError(t, err)
	assert.Equal(t, clean, again)

	crlf := strings.ReplaceAll(foundingCase, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	for _, text := range []string{crlf, "\uFEFF" + crlf, utf16, strings.NewReplacer("pending", "Pending", "file: input", "file: Input").Replace(foundingCase)} {
		saved, err := config.Parse("gantry.yaml", []byte(text))
		require.NoError(t, err)
		assert.Equal(t, clean, saved)
	}
}

func TestProblemsOfAWorker(t *testing.T) {
	const http, command = `http: {url: "http://parser/"}, `, "command: [cat], "
	for worker, want := range map[string]string{
		`preset: minero`:                                                                                            `no preset is called "minero"; use one of`,
		`input: {url: "http://files/a"}`:                                                                            "worker.input: this serves only an HTTP worker or a command",
		http + `input: {url: "{{ json.url }}"}`:                                                                     "list the file servers in worker.input.allow_hosts",
		http + `input: {url: "http://{{ json.host }}/a", allow_hosts: [a]}`:                                         "would let a message choose the host",
		http + `input: {url: "{{ body }}", allow_hosts: ["*"]}`:                                                     "allow_hosts[0]: item 1 is not a host",
		http + `input: {url: "{{ body }}", allow_hosts: [a.com/files]}`:                                             "allow_hosts[0]: item 1 is not a host",
		http + `input: {url: "{{ body }}", allow_hosts: ["*.a.com"], headers: {Key: k}}`:                            "put the one host that needs them first",
		http + `input: {path: "{{ body }}"}`:                                                                        "set worker.input.root",
		http + `input: {path: a, root: /, allow_hosts: [a]}`:                                                        "allow_hosts: this is of no use without url",
		http + `input: {}`:                                                                                          "does not say where the file is",
		http + `slices: {size: 5}`:                                                                                  "the worker is not told which pages to do",
		command + `slices: {size: 5}`:                                                                               "the worker is not told which pages to do",
		`command: [cat, "{{ slice.first }}"], slices: {size: 5, target: 1s}`:                                        "size and target are both set",
		`command: [cat, "{{ slice.first }}"]`:                                                                       `"slice" has no value here`,
		`command: [cat, "{{ slice.frist }}"], slices: {size: 1}`:                                                    "has no field frist",
		http + `targets: [http://a, http://b]`:                                                                      "the URL does not use worker.targets",
		`http: {url: "{{ target }}/x"}`:                                                                             `"target" has no value here`,
		`http: {url: "{{ target }}/x"}, targets: [a:80]`:                                                            `with the target "a:80"`,
		`http: {url: "{{ target }}/x"}, targets: ["http://u:hunter2@a"]`:                                            "put keys in worker.http.headers",
		`http: {url: "{{ target }}", idle: {url: "http://a/"}}, targets: [http://a, http://b]`:                      "one probe cannot speak for several targets",
		`http: {url: "http://p/", raw: '{"a": "{{ body }}"}'}`:                                                      "could change the structure around it",
		`http: {url: "http://p/", raw: "a={{ body }}", headers: {content-type: application/x-www-form-urlencoded}}`: "could change the structure around it",
		`http: {url: "http://p/", raw: a, json: {a: 1}}`:                                                            "raw and json are both set",
		`http: {url: "http://p/", json: {a: {{ id }}}}`:                                                             "put values that start with {{ in quotes",
		`http: {url: "http://p/", json: &a [*a]}`:                                                                   "nested over 64 deep",
		`http: {url: "http://p/", json: {a: "{{ result }}"}}`:                                                       `"result" has no value here`,
		`http: {url: "http://p/", multipart: [{name: f, file: /etc/passwd}]}`:                                       "write input in a call",
		`http: {url: "http://p/", rules: [{when: "status == 200", then: pending}]}`:                                 "pending needs worker.http.poll",
		`http: {url: "http://p/", rules: [{when: "status =", then: fail}]}`:                                         "rules[0].when",
		`http: {url: "http://p/", poll: {ulr: "http://p/"}}`:                                                        `did you mean "url"?`,
		http + `rules: [{when: "status == 1", then: fail}]`:                                                         "move them to worker.http.rules",
		command + `deliver: {}`:                                                                                     "nowhere to deliver to",
		command + `deliver: {topic: bulk}`:                                                                          "would go round for ever",
		command + `deliver: {folder: out, name: "../{{ id }}"}`:                                                     "leads out of the folder",
		command + `deliver: {folder: out, name: result.txt}`:                                                        "overwrite the same file",
		command + `deliver: {folder: out, on: [failed]}`:                                                            `"failed" is not a final state`,
	} {
		_, err := config.Parse("gantry.yaml", []byte("worker: {"+worker+"}"))
		if assert.ErrorContains(t, err, want, worker) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestHostMatches(t *testing.T) {
	for _, c := range []struct {
		entry, address string
		want           bool
	}{
		{"files.example.com", "https://FILES.example.com:8443/a", true},
		{"files.example.com", "http://files.example.com.evil.org/", false},
		{"files.example.com:443", "https://files.example.com/", true},
		{"files.example.com:443", "http://files.example.com/", false},
		{"https://files.example.com/", "http://files.example.com/", false},
		{"*.example.com", "http://a.b.example.com/", true},
		{"*.example.com", "http://example.com/", false},
		{"*.example.com", "http://[::1%25.example.com]/", false},
		{"[::1]:9000", "http://[::1]:9000/", true},
	} {
		address, err := url.Parse(c.address)
		require.NoError(t, err)
		assert.Equal(t, c.want, config.HostMatches(c.entry, address), "%s for %s", c.entry, c.address)
	}
}
