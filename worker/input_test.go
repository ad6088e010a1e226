package worker_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/parsertest"
)

const downloading = `
worker:
  input:
    url: "{{ json.url }}"
    headers: {Authorization: secret}
    allow_hosts: [files.test, "*.cdn.test:80"]
    refresh: {url: "http://app.test/files/{{ json.id }}"}
    max_size: 1KB
  http: {url: "http://parser.test/parse", raw: "{{ input.name }}: {{ input }}"}`

// fileServer answers by the start of the path.
func fileServer(w http.ResponseWriter, r *http.Request) {
	kind, rest, _ := strings.Cut(r.URL.Path[1:], "/")
	switch status, _ := strconv.Atoi(kind); {
	case status != 0:
		w.WriteHeader(status)
	case kind == "to":
		w.Header().Set("Location", strings.ReplaceAll(r.URL.RawQuery, "%25", "%"))
		w.WriteHeader(http.StatusFound)
	case kind == "loop":
		http.Redirect(w, r, "/loop", http.StatusFound)
	case kind == "endless":
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 4096))
		}
	case kind == "cut":
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "short")
	case kind == "empty":
	case kind == "named":
		w.Header().Set("Content-Disposition", "attachment; filename*=UTF-8''"+rest)
		_, _ = io.WriteString(w, "text")
	default:
		_, _ = fmt.Fprintf(w, "%s%s%s", r.Header.Get("Authorization"), r.Header.Get("Referer"), r.URL.RawQuery+".")
	}
}

func TestDownloads(t *testing.T) {
	onFakeClock(t, downloading, func(t *testing.T, r *rig) {
		forbidden := &inbox{}
		r.parser("parser.test", timed)
		r.host("files.test", http.HandlerFunc(fileServer))
		r.host("eu.cdn.test", http.HandlerFunc(fileServer))
		r.host("internal.test", forbidden)
		r.host("evilcdn.test", forbidden)
		r.host("app.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, map[string]string{
				"1234567890123456789": `{"url": "http://files.test/a.txt?fresh"}`, "2": "http://files.test/a.txt?plain\r\n", "3": "http://internal.test/", "4": "http://files.test/403",
			}[filepath.Base(r.URL.Path)])
		}))

		for message, want := range map[string]string{
			`"url": "http://files.test/a.txt?sig=a%2Bb"`:                "a.txt: secretsig=a%2Bb.",
			`"url": " HTTP://FILES.test/年度 报告 100%.txt\r\n"`:            "年度 报告 100%25.txt: secret.",
			`"url": "http://files.test/named/..%252F-x.md"`:             "%2E.%2F-x.md: text",
			`"url": "http://files.test/to/a.txt?/100%25.txt"`:           "a.txt: secret.",
			`"url": "http://u:p@eu.cdn.test/a"`:                         "a.txt: Basic dTpw.",
			`"url": "http://eu.cdn.test/a"`:                             "a.txt: .",
			`"url": "http://files.test/to/a.txt?http://eu.cdn.test/b"`:  "a.txt: .",
			`"url": "http://files.test/403", "id": 1234567890123456789`: "a.txt: secretfresh.",
			`"url": "http://files.test/403", "id": 2`:                   "a.txt: secretplain.",
		} {
			assert.Equal(t, want, r.result(r.submit("bulk", "{"+message+"}")), message)
		}
		for message, want := range map[string]string{
			`{"url": "http://internal.test/"}`:                      `"internal.test" is not in worker.input.allow_hosts`,
			`{"url": "http://evilcdn.test/"}`:                       "is not in worker.input.allow_hosts",
			`{"url": "http://eu.cdn.test:81/"}`:                     "is not in worker.input.allow_hosts",
			`{"url": "http://files.test@internal.test/"}`:           "is not in worker.input.allow_hosts",
			`{"url": "http://internal.test#@files.test/"}`:          "is not in worker.input.allow_hosts",
			`{"url": "http://files.test/to?http://internal.test/"}`: "redirects, and the host",
			`{"url": "http://files.test/to?file:///etc/passwd"}`:    "not an http or https URL",
			`{"url": "http://files.test/403", "id": 3}`:             "is not in worker.input.allow_hosts",
			`{"url": "http://files.test/403", "id": 4}`:             "403 Forbidden",
			`{"url": "http://files.test/loop"}`:                     "more than 5 times",
			`{"url": "file:///etc/passwd"}`:                         "not an http or https URL",
			`{"url": "http://files.test/a\r\nHost: internal.test"}`: "not an http or https URL",
			`{"url": "http://files.test/404"}`:                      "the file does not exist",
			`{"url": "http://files.test/500"}`:                      "500 Internal Server Error",
			`{"url": "http://files.test/cut"}`:                      "the download broke off",
			`{"url": "http://down.cdn.test/"}`:                      "cannot reach the file server",
			`{"url": "http://files.test/empty"}`:                    "the file is empty",
			`{"url": "http://files.test/endless"}`:                  "over worker.input.max_size of 1.0 kB",
			`{"file": 1}`:                                           "{{ json.url }}: a field that it needs is missing",
			`url=http://files.test/a`:                               "the body is not JSON",
		} {
			assert.Contains(t, r.await(r.submit("bulk", message), gantry.StateDead).Error, want, message)
		}
		assert.Empty(t, forbidden.all())
		assert.Empty(t, r.downloaded())
	})
}

func TestAFileServersFaultsAreNotTheWorkers(t *testing.T) {
	onFakeClock(t, downloading, func(t *testing.T, r *rig) {
		var ids []string
		for range 8 {
			ids = append(ids, r.submit("bulk", `{"url": "http://files.test/a"}`))
		}
		for _, id := range ids {
			assert.Equal(t, 4, r.await(id, gantry.StateDead).Attempt)
		}
		assert.Empty(t, r.seen(gantry.BreakerOpened))
	})
}

func TestAFileIsDownloadedOnceAndHoldsUpNoUrgentJob(t *testing.T) {
	const settings = `
worker:
  timeout: 10s
  input: {url: "http://files.test/{{ body }}.pdf"}
  slices: {size: 2}
  http: {url: "http://parser.test/parse?pages={{ slice.range }}"}`
	onFakeClock(t, settings, func(t *testing.T, r *rig) {
		var downloads atomic.Int32
		r.parser("parser.test", timed)
		r.host("files.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/large.pdf" {
				downloads.Add(1)
				time.Sleep(15 * time.Second)
			}
			_, _ = io.WriteString(w, r.URL.Path[1:6])
		}))
		bulk := r.submit("bulk", "large")
		pass(time.Second)
		began := time.Now()
		r.await(r.submit("urgent", "small"), gantry.StateDone)
		assert.Less(t, time.Since(began), 6*time.Second)

		pass(10 * time.Second)
		require.NoError(t, r.Stop(t.Context()))
		r.start()
		assert.Equal(t, "large[1-2]large[3-4]large[5-5]", r.result(bulk))
		assert.EqualValues(t, 1, downloads.Load())
		assert.Equal(t, 1, r.job(bulk).Attempt)
	})
}

func TestAFileOfTheLastEngineGoesWhenItsJobEnds(t *testing.T) {
	onFakeClock(t, "retry: {first: 1h}"+downloading, func(t *testing.T, r *rig) {
		r.host("files.test", http.HandlerFunc(fileServer))
		r.parser("parser.test", timed).SetFront(parsertest.Answering(http.StatusInternalServerError))
		id := r.submit("bulk", `{"url": "http://files.test/a"}`)
		pass(time.Second)
		r.abort()
		r.start()
		require.Len(t, r.downloaded(), 1)
		_, err := r.Cancel(t.Context(), id)
		require.NoError(t, err)
		assert.Empty(t, r.downloaded())
	})
}

func (r *rig) downloaded() []os.DirEntry {
	pass(time.Second)
	files, err := os.ReadDir(filepath.Join(r.settings.DataDir, "inputs"))
	require.NoError(r.t, err)
	return files
}

func TestPathsStayInsideTheRoot(t *testing.T) {
	dir := t.TempDir()
	root := filepath.Join(dir, "root")
	require.NoError(t, os.MkdirAll(filepath.Join(root, "sub"), 0o700))
	for name, content := range map[string]string{"secret": "no", "root/sub/-报告 #1.txt": "yes", "root/large": "too many bytes", "root/a.pdf": "12345"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	require.NoError(t, os.Symlink(filepath.Join(dir, "secret"), filepath.Join(root, "link")))
	require.NoError(t, os.Symlink(filepath.Join(root, "sub"), filepath.Join(root, "alias")))
	settings := fmt.Sprintf(`
worker:
  input: {path: "{{ body }}", root: %q, max_size: 10}
  slices: {size: 2}
  http: {url: "http://parser.test/parse?pages={{ slice.range }}"}`, root)

	onFakeClock(t, settings, func(t *testing.T, r *rig) {
		r.parser("parser.test", timed)
		for _, path := range []string{"sub/-报告 #1.txt", "alias/-报告 #1.txt", root + "/sub/../sub/-报告 #1.txt"} {
			assert.Equal(t, "yes", r.result(r.submit("bulk", path)))
		}
		const outside = "inside worker.input.root"
		for path, want := range map[string]string{
			"../secret": outside, dir + "/secret": outside, "link": outside, "sub/../../secret": outside,
			"sub": "not a file", "deleted": "does not exist", "large": "max_size", "a\x00b": "worker.input.path",
		} {
			assert.Contains(t, r.await(r.submit("bulk", path), gantry.StateDead).Error, want, path)
		}

		changed := r.submit("bulk", "a.pdf")
		pass(time.Second)
		require.NoError(t, r.Stop(t.Context()))
		require.NoError(t, os.WriteFile(filepath.Join(root, "a.pdf"), []byte("1234567"), 0o600))
		r.start()
		assert.Contains(t, r.await(changed, gantry.StateDead).Error, "the file has changed")
	})
}
