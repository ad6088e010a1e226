package main

import (
	"fmt"
	"os"
	"path/filepath"

	"codeberg.org/go-pdf/fpdf"
)

var (
	bulkSamples = []file{
		{path: "annual-report.pdf", pages: 18},
		{path: "contracts.pdf", pages: 14},
		{path: "handbook.pdf", pages: 12},
		{path: "invoices.pdf", pages: 10},
	}
	urgentSample = file{path: "chat-upload.pdf", pages: 6}
)

// writeSamples writes the samples into folder, and returns them with their full paths.
func writeSamples(folder string, samples ...file) ([]file, error) {
	if err := os.MkdirAll(folder, 0o750); err != nil {
		return nil, err
	}
	written := make([]file, len(samples))
	for i, sample := range samples {
		written[i] = file{path: filepath.Join(folder, sample.path), pages: sample.pages}
		if err := newSample(sample.pages).OutputFileAndClose(written[i].path); err != nil {
			return nil, fmt.Errorf("make the sample %s: %w", sample.path, err)
		}
	}
	return written, nil
}

func newSample(pages int) *fpdf.Fpdf {
	sample := fpdf.New("P", "mm", "A4", "")
	sample.SetFont("Helvetica", "", 12)
	for page := 1; page <= pages; page++ {
		sample.AddPage()
		sample.MultiCell(0, 8, samplePage(page, pages), "", "L", false)
	}
	return sample
}

func samplePage(page, pages int) string {
	return fmt.Sprintf("Page %d of %d\nUrgent jobs go first, and nothing is lost.", page, pages)
}
