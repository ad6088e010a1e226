package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"codeberg.org/go-pdf/fpdf"
	"github.com/stretchr/testify/require"
)

func save(t *testing.T, folder, name string, document *fpdf.Fpdf) string {
	t.Helper()
	path := filepath.Join(folder, name)
	require.NoError(t, document.OutputFileAndClose(path))
	return path
}

func saveBytes(t *testing.T, folder, name, content string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// saveEdited saves a sample with a piece of its source replaced by one as long.
func saveEdited(t *testing.T, folder, name string, pages int, old, replacement string) string {
	t.Helper()
	sample := newSample(pages)
	sample.SetCompression(false)
	var source strings.Builder
	require.NoError(t, sample.Output(&source))
	require.Contains(t, source.String(), old)
	require.Len(t, replacement, len(old), "the file's offsets must stay true")
	return saveBytes(t, folder, name, strings.Replace(source.String(), old, replacement, 1))
}

func encrypted() *fpdf.Fpdf {
	document := newSample(2)
	document.SetProtection(0, "reader", "owner")
	return document
}

// scanned has a drawing and no text.
func scanned() *fpdf.Fpdf {
	document := fpdf.New("P", "mm", "A4", "")
	document.AddPage()
	document.Rect(10, 10, 100, 100, "F")
	return document
}

// requireSampleText requires every page of a sample, once and in order.
func requireSampleText(t *testing.T, path string, pages int) {
	t.Helper()
	var want strings.Builder
	for page := 1; page <= pages; page++ {
		want.WriteString(samplePage(page, pages) + "\n\f")
	}
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, want.String(), string(got))
}
