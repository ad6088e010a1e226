package main

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/gantrytest"
)

// newExtractor returns an extractor that takes a minute a page, and the pages that it has begun.
func newExtractor(t *testing.T) (*extractor, *[]string) {
	t.Helper()
	var begun []string
	return &extractor{folder: t.TempDir(), pace: time.Minute, onPage: func(_ context.Context, job *gantry.Job, page int) {
		begun = append(begun, fmt.Sprint(job.Lane, " ", page))
	}}, &begun
}

func TestBulkFileStepsAsideAndRepeatsNoPage(t *testing.T) {
	long, short := save(t, t.TempDir(), "long.pdf", newSample(4)), save(t, t.TempDir(), "short.pdf", newSample(2))
	handler, begun := newExtractor(t)

	gantrytest.Run(t, config.Config{}, handler, func(t *testing.T, kit *gantrytest.Kit) {
		bulk := kit.Submit(bulkLane, long)
		kit.Advance(90 * time.Second)
		urgent := kit.Submit(urgentLane, short)

		assert.InDelta(t, 30, kit.Await(urgent).Waited.Seconds(), 1, "the rest of page 2")
		resumed := kit.Await(bulk)
		assert.Equal(t, gantry.StateDone, resumed.State)
		assert.Equal(t, 1, resumed.Preemptions)
		assert.Equal(t, 1, resumed.Attempts)
	})

	assert.Equal(t, []string{"bulk 1", "bulk 2", "urgent 1", "urgent 2", "bulk 3", "bulk 4"}, *begun)
	requireSampleText(t, filepath.Join(handler.folder, bulkLane, "long.pdf.txt"), 4)
	requireSampleText(t, filepath.Join(handler.folder, urgentLane, "short.pdf.txt"), 2)
}

func TestFileOnItsLastPageFinishes(t *testing.T) {
	path := save(t, t.TempDir(), "one.pdf", newSample(1))
	handler, _ := newExtractor(t)

	gantrytest.Run(t, config.Config{}, handler, func(t *testing.T, kit *gantrytest.Kit) {
		bulk := kit.Submit(bulkLane, path)
		kit.Advance(time.Second)
		kit.Await(kit.Submit(urgentLane, path))

		assert.Equal(t, gantry.StateDone, kit.Job(bulk).State)
		assert.Zero(t, kit.Job(bulk).Preemptions)
	})
}

func TestTextIsWholeAfterATimeOutAndARestart(t *testing.T) {
	path := save(t, t.TempDir(), "long.pdf", newSample(4))
	handler, _ := newExtractor(t)
	settings := config.Config{Worker: config.Worker{Timeout: 150 * time.Second}}

	gantrytest.Run(t, settings, handler, func(t *testing.T, kit *gantrytest.Kit) {
		id := kit.Submit(bulkLane, path)
		kit.Advance(160 * time.Second)
		require.Equal(t, 2, kit.Job(id).Attempts)
		kit.Restart()
		assert.Equal(t, gantry.StateDone, kit.Await(id).State)
	})

	requireSampleText(t, filepath.Join(handler.folder, bulkLane, "long.pdf.txt"), 4)
}

func TestBadFileFailsAtOnceWithItsReason(t *testing.T) {
	folder := t.TempDir()
	for path, reason := range map[string]string{
		saveBytes(t, folder, "empty.pdf", ""):                                          "it is damaged",
		saveBytes(t, folder, "truncated.pdf", "%PDF-1.4\n1 0 obj\n<< /Type"):           "it is damaged",
		saveEdited(t, folder, "overcounted.pdf", 2, "/Count 2", "/Count 9"):            "page 3 is missing",
		saveEdited(t, folder, "bad-page.pdf", 2, "(Page 2 of 2)Tj", "Tm (Page 2 o)Tj"): "it is damaged",
		save(t, folder, "locked.pdf", encrypted()):                                     "it is encrypted",
		save(t, folder, "scan.pdf", scanned()):                                         "a scan needs OCR",
		filepath.Join(folder, "gone.pdf"):                                              "it cannot be opened",
	} {
		t.Run(filepath.Base(path), func(t *testing.T) {
			handler, _ := newExtractor(t)
			gantrytest.Run(t, config.Config{}, handler, func(t *testing.T, kit *gantrytest.Kit) {
				job := kit.Await(kit.Submit(bulkLane, path))
				assert.Equal(t, gantry.StateDead, job.State)
				assert.Equal(t, 1, job.Attempts)
				assert.Contains(t, job.Error, reason)
			})
		})
	}
}
