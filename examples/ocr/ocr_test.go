//go:build rocketmq

package ocr_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"codeberg.org/go-pdf/fpdf"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/rocketmqtest"
	"github.com/gantry/gantry/internal/rocketmqtest/official"
)

const (
	// manuals holds the real PDFs of Debian's r-doc-pdf.
	manuals = "/usr/share/R/doc/manual"
	// A shell would fail on this name or change it, so its result proves that none read it.
	awkwardName = "-年度 $(exit 1) `exit 1` ';\" *.pdf"
)

func TestMain(m *testing.M) { os.Exit(rocketmqtest.Run(m)) }

// request is a message's body, and words that its text or its error must hold.
type request struct {
	File  string `json:"file"`
	First any    `json:"first"`
	Last  any    `json:"last"`
	want  []string
}

var (
	urgentRequests = []request{
		{"R-data.pdf", 1, 1, []string{"Data Import/Export"}},
		{awkwardName, 1, 1, []string{"Language Definition"}},
	}
	lateRequest  = request{"R-admin.pdf", 1, 1, []string{"Installation and Administration"}}
	bulkRequests = []request{
		{"R-intro.pdf", 8, 8, []string{"Introduction and preliminaries", "integrated suite of software facilities"}},
		{"R-exts.pdf", 1, 2, []string{"Writing R Extensions", "Permission is granted"}},
		{"R-FAQ.pdf", 1, 1, []string{"Frequently Asked Questions"}},
	}
	badRequests = []request{
		{"corrupt.pdf", 1, 1, []string{"damaged, encrypted or not a PDF"}},
		{"truncated.pdf", 1, 1, []string{"damaged, encrypted or not a PDF"}},
		{"encrypted.pdf", 1, 1, []string{"Incorrect password"}},
		{"missing.pdf", 1, 1, []string{"no such file"}},
		{"../pdfs/R-data.pdf", 1, 1, []string{"without a folder"}},
		{"R-data.pdf", 1, 9999, []string{"are not within"}},
		{"R-data.pdf", 2, 1, []string{"are not within"}},
		{"R-data.pdf", "1; exit 0", 1, []string{"must be page numbers"}},
	}
)

func TestUrgentFilesAreRecognisedFirstAndOneAtATime(t *testing.T) {
	tools := watchTools(t)
	binary := buildBinary(t)
	textDir := t.TempDir()
	t.Setenv("PDF_DIR", makePDFFolder(t))
	t.Setenv("TEXT_DIR", textDir)
	send := prepareLanes(t)

	// The bulk jobs are the older ones, and all wait before the engine starts.
	bulk, urgent := send("bulk", bulkRequests...), send("urgent", urgentRequests...)
	release := tools.holdBulkJobs(t)
	engine := startEngine(t, binary)
	engine.await(t, "job started", bulk...)
	late := send("urgent", lateRequest)[0]
	engine.await(t, "job received", late)
	release()

	for i, id := range send("bulk", badRequests...) {
		reason := engine.await(t, "job dead-lettered", id)
		assert.Equal(t, 1, reason.Attempt)
		assert.Contains(t, reason.Error, "exit status 65")
		assert.Contains(t, reason.Error, badRequests[i].want[0])
	}
	good := slices.Concat(urgent, bulk, []string{late})
	for _, id := range good {
		engine.await(t, "job done", id)
	}
	engine.stop(t)

	order := tools.requireOneAtATime(t)
	require.GreaterOrEqual(t, len(order), len(good))
	assert.ElementsMatch(t, urgent, order[:2], "the urgent backlog goes first")
	assert.Contains(t, bulk, order[2])
	assert.Equal(t, late, order[3], "a late urgent job takes the next slot")

	requireTexts(t, textDir, slices.Concat(urgentRequests, bulkRequests, []request{lateRequest}))
}

// prepareLanes creates what the example's settings name, and returns a function
// that sends requests with the official SDK's producer and returns their ids.
func prepareLanes(t *testing.T) func(lane string, requests ...request) []string {
	t.Helper()
	server := rocketmqtest.Shared(t)
	t.Setenv("ROCKETMQ_ENDPOINT", server.Endpoint())
	settings, err := config.Load("gantry.yaml")
	require.NoError(t, err)
	topics := map[string]string{}
	for _, lane := range settings.Lanes {
		topics[lane.Name] = lane.Topic
		require.NoError(t, server.CreateTopic(lane.Topic, rocketmqtest.Queues))
		require.NoError(t, server.CreateGroup(lane.Group, rocketmqtest.Retries))
	}
	producer, err := official.NewProducer(server.Endpoint(), topics["urgent"], topics["bulk"])
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, producer.Close()) })

	return func(lane string, requests ...request) []string {
		ids := make([]string, len(requests))
		for i, r := range requests {
			body, err := json.Marshal(r)
			require.NoError(t, err)
			ids[i], err = producer.Send(t.Context(), broker.Message{Topic: topics[lane], Body: body})
			require.NoError(t, err)
		}
		return ids
	}
}

func makePDFFolder(t *testing.T) string {
	t.Helper()
	require.DirExists(t, manuals, "install r-doc-pdf")
	folder := filepath.Join(t.TempDir(), "pdfs")
	require.NoError(t, os.CopyFS(folder, os.DirFS(manuals)))
	manual, err := os.ReadFile(filepath.Join(manuals, "R-lang.pdf"))
	require.NoError(t, err)
	for name, content := range map[string][]byte{
		awkwardName: manual, "truncated.pdf": manual[:len(manual)/2], "corrupt.pdf": []byte("not a PDF"),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), content, 0o600))
	}
	encrypted := fpdf.New("P", "mm", "A4", "")
	encrypted.SetProtection(0, "reader", "owner")
	require.NoError(t, encrypted.OutputFileAndClose(filepath.Join(folder, "encrypted.pdf")))
	return folder
}

func requireTexts(t *testing.T, folder string, requests []request) {
	t.Helper()
	for _, r := range requests {
		text, err := os.ReadFile(filepath.Join(folder, fmt.Sprintf("%s.%d-%d.txt", r.File, r.First, r.Last)))
		require.NoError(t, err)
		for _, words := range r.want {
			assert.Contains(t, strings.Join(strings.Fields(string(text)), " "), words)
		}
	}
	written, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Len(t, written, len(requests), "bad jobs leave nothing")
}
