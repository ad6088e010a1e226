package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// show is what a run of the demo leaves.
type show struct {
	output, textFolder string
	took               time.Duration
	err                error
}

// play runs the demo on a fake clock, and interrupts it after the limit.
func play(t *testing.T, folder string, limit time.Duration) (s show) {
	t.Helper()
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		defer cancel()
		var output strings.Builder
		start := time.Now()
		s.err = runDemo(ctx, folder, nil, &output)
		s.output, s.took = output.String(), time.Since(start)
	})
	t.Log(s.output)
	_, s.textFolder, _ = strings.Cut(strings.TrimSpace(s.output), "The text is in ")

	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	for _, entry := range left {
		assert.Equal(t, filepath.Base(s.textFolder), entry.Name(), "only the text stays")
	}
	return s
}

func (s show) requireInOrder(t *testing.T, phrases ...string) {
	t.Helper()
	rest := s.output
	for _, phrase := range phrases {
		require.Contains(t, rest, phrase)
		_, rest, _ = strings.Cut(rest, phrase)
	}
}

func TestDemoOnSamples(t *testing.T) {
	s := play(t, "", time.Minute)

	require.NoError(t, s.err)
	s.requireInOrder(t,
		"slowed to 200ms",
		"annual-report.pdf starts",
		"chat-upload.pdf ARRIVES",
		"annual-report.pdf steps aside after page 9 of 18",
		"chat-upload.pdf is done",
		"annual-report.pdf resumes at page 10",
		"contracts.pdf starts",
		"0.20s  urgent      6  done    chat-upload.pdf",
		"5 of 5 files done: 60 pages, 0 of them read twice")
	assert.InDelta(t, demoLength.Seconds(), s.took.Seconds(), 1)
	for _, sample := range bulkSamples {
		requireSampleText(t, filepath.Join(s.textFolder, bulkLane, sample.path+".txt"), sample.pages)
	}
}

func TestDemoOnAMixedFolder(t *testing.T) {
	folder := t.TempDir()
	save(t, folder, "年度 报告.PDF", newSample(8))
	save(t, folder, "my notes.pdf", newSample(3))
	save(t, folder, "memo.Pdf", newSample(2))
	save(t, folder, "locked.pdf", encrypted())
	save(t, folder, "scan.pdf", scanned())
	saveBytes(t, folder, "corrupt.pdf", "not a PDF")
	saveBytes(t, folder, "notes.txt", "ignored")
	require.NoError(t, os.Mkdir(filepath.Join(folder, "folder.pdf"), 0o750))

	s := play(t, folder, time.Minute)

	require.NoError(t, s.err)
	s.requireInOrder(t,
		"年度 报告.PDF steps aside after page 4 of 8",
		"memo.Pdf is done",
		"my notes.pdf is done",
		"corrupt.pdf fails: it is damaged",
		"locked.pdf fails: it is encrypted",
		"scan.pdf fails: it has no text",
		"3 of 6 files done: 13 pages, 0 of them read twice")
	requireSampleText(t, filepath.Join(s.textFolder, bulkLane, "年度 报告.PDF.txt"), 8)
}

func TestDemoOnOneFileAddsAnUrgentSample(t *testing.T) {
	folder := t.TempDir()
	save(t, folder, urgentSample.path, newSample(1))

	s := play(t, folder, time.Minute)

	require.NoError(t, s.err)
	s.requireInOrder(t, "a sample plays the urgent one", "2 of 2 files done")
	requireSampleText(t, filepath.Join(s.textFolder, bulkLane, urgentSample.path+".txt"), 1)
	requireSampleText(t, filepath.Join(s.textFolder, urgentLane, urgentSample.path+".txt"), urgentSample.pages)
}

func TestDemoGoesOnWhenTheFirstFileBreaksEarly(t *testing.T) {
	folder := t.TempDir()
	saveEdited(t, folder, "broken.pdf", 1, "/Count 1", "/Count 9")
	save(t, folder, "memo.pdf", newSample(2))

	s := play(t, folder, time.Minute)

	require.NoError(t, s.err)
	s.requireInOrder(t, "broken.pdf fails", "memo.pdf is done", "1 of 2 files done")
}

func TestDemoStopsWhenInterrupted(t *testing.T) {
	s := play(t, "", 1100*time.Millisecond)

	require.ErrorIs(t, s.err, context.DeadlineExceeded)
	s.requireInOrder(t, "annual-report.pdf steps aside", "The text is in")
	assert.Less(t, s.took, 2*time.Second)
}

func TestDemoRefusesAFolderWithNothingToRead(t *testing.T) {
	onlyBad := t.TempDir()
	scan := save(t, onlyBad, "scan.pdf", scanned())
	for name, test := range map[string]struct{ folder, want string }{
		"empty":          {t.TempDir(), "there is no .pdf file in"},
		"missing":        {filepath.Join(onlyBad, "missing"), "cannot read the folder"},
		"a file":         {scan, "cannot read the folder"},
		"only bad files": {onlyBad, "scan.pdf: it has no text"},
	} {
		t.Run(name, func(t *testing.T) {
			s := play(t, test.folder, time.Minute)
			require.ErrorContains(t, s.err, test.want)
			assert.Empty(t, s.output)
		})
	}
}
