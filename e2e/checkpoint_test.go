//go:build rocketmq

package e2e

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
)

const (
	// With these variables the test binary is a Go program that embeds an engine.
	hostSettings  = "GANTRY_E2E_HOST_SETTINGS"
	hostStallPage = "GANTRY_E2E_HOST_STALL_PAGE"

	pages = 6
)

// pageText is over the most that a run keeps in memory, so that a crash leaves
// output in the ledger which no checkpoint covers.
func pageText(page int) []byte { return bytes.Repeat(fmt.Appendf(nil, "page %d\n", page), 200_000) }

// runHost returns only if its engine fails.
func runHost(file string) error {
	settings, err := config.Load(file)
	if err != nil {
		return err
	}
	host, err := engine.New(settings, engine.Options{Handler: gantry.HandlerFunc(writePages)})
	if err != nil {
		return err
	}
	if err := host.Start(context.Background()); err != nil {
		return err
	}
	return <-host.Failed()
}

func writePages(ctx context.Context, job *gantry.Job) error {
	var page int
	job.Resume(&page)
	for ; page < pages; page++ {
		if _, err := job.Result().Write(pageText(page)); err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "wrote page %d in attempt %d\n", page, job.Attempt)
		if strconv.Itoa(page) == os.Getenv(hostStallPage) {
			<-ctx.Done()
		}
		if err := job.Checkpoint(ctx, page+1); err != nil {
			return err
		}
	}
	return nil
}

func TestAGoHandlerGoesOnFromItsCheckpointAfterEachCrash(t *testing.T) {
	t.Parallel()
	s := newStrictScene(t)
	file, id := s.settingsFile(""), s.send(s.bulk, "book.pdf")
	self, err := os.Executable()
	require.NoError(t, err)

	// Three crashes do not make a dead letter of a job that gets further each time.
	from := 0
	for _, stall := range []int{1, 2, 4, pages} {
		command := exec.CommandContext(t.Context(), self)
		command.Env = append(os.Environ(), hostSettings+"="+file, fmt.Sprint(hostStallPage, "=", stall))
		host := launchCommand(t, command)
		host.awaitLog(fmt.Sprint("wrote page ", min(stall, pages-1)))
		assert.Equal(t, fmt.Sprintf("wrote page %d in attempt 1", from), host.awaitLog("wrote page"))
		if stall == pages {
			s.awaitStored(settled, id)
		}
		host.kill()
		from = stall
	}

	var whole []byte
	for page := range pages {
		whole = append(whole, pageText(page)...)
	}
	status, result := launchReady(t, s.settingsFile(httpWorker(newRecorder(t, nil)))).get("/v1/jobs/" + id + "/result")
	require.Equal(t, http.StatusOK, status)
	assert.Equal(t, len(whole), len(result)) //nolint:testifylint // Len would print megabytes.
	assert.Equal(t, sha256.Sum256(whole), sha256.Sum256(result))
}
