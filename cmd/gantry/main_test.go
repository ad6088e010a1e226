package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gantry/gantry/broker"
)

// asBinary makes the test binary act as gantry, which saves linking a second one.
const asBinary = "GANTRY_TEST_AS_BINARY"

func TestMain(m *testing.M) {
	if os.Getenv(asBinary) != "" {
		main()
	}
	for _, name := range []string{serverVariable, tokenVariable} {
		_ = os.Unsetenv(name)
	}
	goleak.VerifyTestMain(m)
}

type ending struct {
	status         int
	stdout, stderr string
}

func invoke(stdin string, arguments ...string) ending {
	var stdout, stderr bytes.Buffer
	status := execute(arguments, strings.NewReader(stdin), &stdout, &stderr)
	return ending{status, stdout.String(), stderr.String()}
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestVersion(t *testing.T) {
	ended := invoke("", "version")
	assert.Equal(t, exitSuccess, ended.status)
	assert.Regexp(t, `^gantry \S+ go1`, ended.stdout)
}

func TestWrongUsageAndSettings(t *testing.T) {
	for want, arguments := range map[string][]string{
		"Did you mean":               {"rnu"},
		"unknown flag":               {"run", "--slot", "2"},
		"give exactly one":           {"run"},
		"exactly one of":             {"run", "--url", "http://parser", "--", "cat"},
		"put -c before":              {"run", "gantry.yaml"},
		"--slots must be":            {"run", "--slots", "0", "--", "cat"},
		"--listen is empty":          {"run", "--listen", "", "--", "cat"},
		"--log-level":                {"run", "--log-level", "loud", "--", "cat"},
		"there is no token":          {"run", "--listen", ":7420", "--", "cat"},
		"does not start with http":   {"run", "--url", "parser:9000"},
		"cannot find the program":    {"run", "--", "gantry-no-such-program"},
		"cannot read the settings":   {"run", "-c", filepath.Join(t.TempDir(), "gone.yaml")},
		"a.yaml:2: slot: unknown":    {"run", "-c", writeFile(t, "a.yaml", "name: a\nslot: 2")},
		"b.yaml: worker: nothing is": {"run", "-c", writeFile(t, "b.yaml", "name: b")},
		"name a lane":                {"send"},
		"--delay: \"soon\"":          {"send", "bulk", "--delay", "soon"},
		"year first":                 {"send", "bulk", "--at", "01/02/2030"},
		"--delay or --at":            {"send", "bulk", "--delay", "1s", "--at", "2030-01-01"},
		"--timeout limits --wait":    {"send", "bulk", "--timeout", "1s"},
		"name the jobs":              {"cancel"},
		"--key is empty":             {"cancel", "--lane", "bulk", "--key", " "},
		"an id is empty":             {"retry", ""},
		"--to names the lane":        {"promote", "A1", "--lane", "urgent"},
		"does not take --state":      {"retry", "--state", "done"},
		"such as 2h":                 {"jobs", "--since", "yesterday"},
		"the id of one job":          {"show"},
		"--deliver needs --call":     {"try", "--deliver", "-"},
		"give one file":              {"try"},
		"there is no preset":         {"init", "nothing"},
		"is not a slot":              {"release", "0"},
		"must be an address":         {"send", "bulk", "--server", "ftp://a"},
	} {
		ended := invoke("", arguments...)
		assert.Equal(t, exitUsage, ended.status, arguments)
		assert.Contains(t, ended.stderr, want)
		assert.Empty(t, ended.stdout)
	}
}

// fakeEngine takes any job, and returns a function that lists their bodies.
func fakeEngine(t *testing.T) (bodies func() []string) {
	t.Helper()
	var (
		lock  sync.Mutex
		taken []string
	)
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		lock.Lock()
		defer lock.Unlock()
		taken = append(taken, string(body))
		_, _ = fmt.Fprintf(w, `{"id": "%d"}`, len(taken))
	}))
	t.Cleanup(engine.Close)
	t.Setenv(serverVariable, engine.URL)
	return func() []string {
		lock.Lock()
		defer lock.Unlock()
		return taken
	}
}

func TestSendFilesByteForByte(t *testing.T) {
	bodies := fakeEngine(t)
	assert.Equal(t, ending{stdout: "1\n2\n"}, invoke("in\n", "send", "bulk", writeFile(t, "a", "\uFEFFa\r\n\xff"), "-"))
	assert.Equal(t, []string{"\uFEFFa\r\n\xff", "in\n"}, bodies())
}

func TestSendLines(t *testing.T) {
	for _, input := range []string{"a\né", "\uFEFFa\r\n \r\n\uFEFFé\r\n\r\n", "\xff\xfea\x00\r\x00\n\x00\xe9\x00"} {
		bodies := fakeEngine(t)
		assert.Equal(t, ending{stdout: "1\n2\n"}, invoke(input, "send", "bulk", "--lines"))
		assert.Equal(t, []string{"a", "é"}, bodies())
	}
}

func TestSendStopsAtABadLine(t *testing.T) {
	fakeEngine(t)
	for want, line := range map[string]string{
		"not UTF-8": "\xe9", "carriage return": "a\rb", "send its URL": strings.Repeat("x", broker.MaxSendSize+3),
	} {
		ended := invoke("good\n\n"+line+"\nunsent\n", "send", "bulk", "--lines")
		assert.Equal(t, exitFailure, ended.status)
		assert.Regexp(t, "standard input: line 3: .*"+want+".*jobs sent before this: 1", ended.stderr)
	}
}

func TestSendChecksEveryFileFirst(t *testing.T) {
	bodies := fakeEngine(t)
	for want, bad := range map[string]string{
		"gone":         filepath.Join(t.TempDir(), "gone"),
		"is a folder":  t.TempDir(),
		"it is empty":  writeFile(t, "empty", ""),
		"send its URL": writeFile(t, "large", strings.Repeat("x", broker.MaxSendSize+1)),
	} {
		ended := invoke("", "send", "bulk", writeFile(t, "good", "a"), bad)
		assert.Equal(t, exitFailure, ended.status)
		assert.Contains(t, ended.stderr, want)
	}
	assert.Empty(t, bodies())
}

func TestSendToWhatIsNoEngine(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") }))
	assert.Contains(t, invoke("a", "send", "bulk", "--server", other.URL).stderr, "names a Gantry engine")
	other.Close()
	http.DefaultClient.CloseIdleConnections()
	assert.Contains(t, invoke("a", "send", "bulk", "--server", other.URL).stderr, "start it with 'gantry run'")
}
