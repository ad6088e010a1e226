package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gantry/gantry"
)

// extractor is the handler. A job's body is the path of a PDF, and the text
// goes to folder/LANE/NAME.txt, with a form feed after each page.
type extractor struct {
	folder string
	// pace is the least time per page. It stands in for a slow parser.
	pace time.Duration
	// onPage is called as each page is begun.
	onPage func(ctx context.Context, job *gantry.Job, page int)
}

// place is the checkpoint: how much has been read, and how much written.
type place struct {
	Pages int
	Bytes int64
}

// Handle extracts the pages that the job has not done yet.
func (e *extractor) Handle(ctx context.Context, job *gantry.Job) (err error) {
	doc, err := openDocument(string(job.Body))
	if err != nil {
		return gantry.Fail(err) // no retry mends a bad file
	}
	defer doc.close()

	var done place
	job.Resume(&done)
	output, err := openOutput(filepath.Join(e.folder, job.Lane, filepath.Base(string(job.Body))+".txt"), done.Bytes)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, output.Close()) }()

	for done.Pages < doc.pages {
		e.onPage(ctx, job, done.Pages+1)
		written, err := e.extractPage(ctx, doc, done.Pages+1, output)
		if err != nil {
			return err
		}
		done = place{Pages: done.Pages + 1, Bytes: done.Bytes + int64(written)}
		job.Progress(int64(done.Pages), int64(doc.pages))
		// After the last page, finishing frees the slot as soon as stepping aside would.
		if err := job.Checkpoint(ctx, done); err != nil && done.Pages < doc.pages {
			return err
		}
	}
	return nil
}

func (e *extractor) extractPage(ctx context.Context, doc *document, page int, output io.Writer) (written int, err error) {
	paced := time.After(e.pace)
	text, err := doc.text(page)
	if err != nil {
		return 0, gantry.Fail(err)
	}
	select {
	case <-paced:
		return fmt.Fprintf(output, "%s\n\f", text)
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
}

// openOutput cuts off what was written after the last checkpoint, so that a
// retry repeats no text.
func openOutput(path string, keep int64) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, err
	}
	if err := os.Truncate(path, keep); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	return os.OpenFile(filepath.Clean(path), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
}
