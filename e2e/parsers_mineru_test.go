//go:build rocketmq

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
)

// untilInputEnds runs its arguments, and kills its process group when they or
// its standard input end. The input ends with the test binary, however that dies.
const untilInputEnds = `exec 3<&0; { read -r _ <&3; kill -9 0; } & "$@"; kill -9 0`

// startMinerU returns the address of a real MinerU that takes this key.
func startMinerU(t *testing.T, key string) *url.URL {
	t.Helper()
	command := exec.CommandContext(t.Context(), "sh", "-c", untilInputEnds, "sh", "../scripts/mineru", "serve", "--port", "0", "--api-key", key)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Env = append(os.Environ(), "MINERU_HOME="+t.TempDir(), "TMPDIR="+t.TempDir())
	input, err := command.StdinPipe()
	require.NoError(t, err)
	command.Cancel = input.Close

	verdict := regexp.MustCompile(`running on (\S+)|is not installed`)
	line := launchCommand(t, command).log.await(t, "MinerU to start", 1, verdict.MatchString)[0]
	require.NotContains(t, line, "is not installed")
	address, err := url.Parse(verdict.FindStringSubmatch(line)[1])
	require.NoError(t, err)
	return address
}

// mineruTask is one that MinerU has accepted.
type mineruTask struct{ file, pages string }

// taskTap is a proxy that notes MinerU's tasks, and lets a test choose when the
// engine sees each end.
type taskTap struct {
	url   string
	tasks journal[mineruTask]
	// polls has an entry for each poll that is held up, with the number of its task.
	polls journal[int]
}

// newTaskTap holds up the polls about the tasks with these numbers, counted from 1.
func newTaskTap(t *testing.T, mineru *url.URL, gates map[int]gate) *taskTap {
	t.Helper()
	tap, proxy := &taskTap{}, httputil.NewSingleHostReverseProxy(mineru)
	proxy.ErrorLog = log.New(t.Output(), "", 0)
	proxy.ModifyResponse = func(response *http.Response) error {
		if response.Request.Method != http.MethodPost {
			return nil
		}
		body, err := io.ReadAll(response.Body)
		response.Body = io.NopCloser(bytes.NewReader(body))
		var accepted struct{ Files []struct{ Name string } }
		if json.Unmarshal(body, &accepted) == nil && len(accepted.Files) == 1 {
			tap.tasks.add(mineruTask{file: accepted.Files[0].Name, pages: response.Request.URL.Query().Get("page_range")})
		}
		return err
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if number := len(tap.tasks.all()); gates[number] != nil && strings.HasPrefix(r.URL.Path, "/v1/tasks/") {
			tap.polls.add(number)
			select {
			case <-gates[number]:
			case <-r.Context().Done():
				return
			}
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	tap.url = server.URL
	return tap
}

func (tap *taskTap) awaitPoll(t *testing.T, number int) {
	t.Helper()
	tap.polls.await(t, fmt.Sprint("a poll about task ", number), 1, func(polled int) bool { return polled == number })
}

// awaitTask returns the task with that number.
func (tap *taskTap) awaitTask(t *testing.T, number int) mineruTask {
	t.Helper()
	return tap.tasks.await(t, fmt.Sprint("task ", number), number, func(mineruTask) bool { return true })[number-1]
}

func TestParserMinerU(t *testing.T) {
	t.Parallel()
	const manual, chat, page = "R-exts.pdf", "季度 报告.pdf", "page.html"
	// The manual's second slice is passed by the chat file's only one, and the engine dies in its third.
	const passed, passing, interrupted = 2, 3, 4
	gates := map[int]gate{passed: make(gate), interrupted: make(gate)}
	tap, app := newTaskTap(t, startMinerU(t, "key"), gates), newApplication(t)
	app.tool("cp", manuals+manual, manual)
	app.tool("qpdf", "--empty", "--pages", manuals+"R-data.pdf", "7-8", "--", chat)
	app.write(page, `<html><head><meta charset="utf-8"></head><body><h1>Minutes</h1><p>会议纪要</p></body></html>`)
	pages := app.pagesOf(manual)
	require.Len(t, pages, 236)

	// With no models, MinerU must not take a slice for a scan.
	settings := app.settingsFile(app.worker("mineru", fmt.Sprintf(
		"targets: [%q]\n  http: {headers: {Authorization: Bearer key}, query: {ocr_mode: txt}}", tap.url)))
	first := launchReady(t, settings)
	app.upload(app.bulk, manual)

	tap.awaitPoll(t, passed)
	urgent := app.upload(app.urgent, chat)
	first.awaitState(gantry.StateQueued, urgent)
	gates[passed].open()
	require.Equal(t, mineruTask{file: chat, pages: "1-2"}, tap.awaitTask(t, passing))
	assertEachPageOnceInOrder(t, app.pagesOf(chat), app.awaitText(chat))

	tap.awaitPoll(t, interrupted)
	first.kill()
	gates[interrupted].open()
	launchReady(t, settings)

	// Each slice has its own patience, and must start where the last one ended.
	for number, done := 1, 0; done < len(pages); number++ {
		if slice := tap.awaitTask(t, number); number != passing {
			var from int
			next := done + 1
			_, err := fmt.Sscanf(slice.pages, "%d-%d", &from, &done)
			require.NoError(t, err)
			require.Equal(t, next, from, "the tasks: %v", tap.tasks.all())
		}
	}
	assertEachPageOnceInOrder(t, pages, app.awaitText(manual))

	app.assertBadFilesAreReported(chat, "Unsupported file type")
	app.upload(app.bulk, page)
	assert.Contains(t, app.awaitText(page), "# Minutes\n\n会议纪要")
	assert.Equal(t, []mineruTask{{file: page}}, tap.tasks.matching(func(sent mineruTask) bool { return sent.file == page }))
}
