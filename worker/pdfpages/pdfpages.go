// Package pdfpages counts the pages of a PDF without loading its content.
//
// It is a package of its own so that only programs that import it link pdfcpu.
package pdfpages

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu"
	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/model"
	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/types"
)

// pdfcpu's errors can quote the file, so they are replaced by these and never wrapped.
var (
	errEmpty     = errors.New("the file is empty; upload the PDF again")
	errNotPDF    = errors.New("the file is not a PDF (it has no %PDF- header); convert it to PDF and upload it again")
	errTruncated = errors.New("the PDF is truncated (it does not end with a trailer); upload the whole file again")
	errEncrypted = errors.New("the PDF is encrypted; remove the password or other protection (qpdf --decrypt) and upload it again")
	errNoPages   = errors.New("the PDF has no pages; upload one with at least one page")
	errDamaged   = errors.New("the PDF's structure is damaged or unsupported; export it again, or rewrite it with qpdf")
	errPageTree  = errors.New("the PDF's page tree is damaged, so pages could be lost; export the PDF again, or rewrite it with qpdf")
	errTooCostly = errors.New("the PDF's structure is too large or too damaged to read safely; split the PDF, or rewrite it with qpdf")
)

const (
	maxJunkBefore = 64 << 10
	maxJunkAfter  = 1 << 20
	maxObjects    = 1_000_000
	maxObjectSize = 4 << 20
	maxStreamSize = 32 << 20 // Binds only the streams that hold the file's structure.
	maxDepth      = 100
)

var (
	// An offset of 0 marks the first-page trailer of a linearized file, which is not its end.
	trailerEnd = regexp.MustCompile(`^startxref\s*0*[1-9]\d*\s*%%EOF`)
	pdfSyntax  = regexp.MustCompile(`\d\s+\d+\s+obj|endstream|(?m:^xref)`)
)

// Count returns the number of pages of a PDF.
//
// An error wraps the cause if ctx ended or file failed. Any other error says what is wrong
// with the PDF and how to fix it, and quotes none of its content.
func Count(ctx context.Context, file io.ReaderAt, size int64) (pages int, err error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer func() {
		if recover() != nil {
			pages, err = 0, errDamaged
		}
		// pdfcpu skips what it cannot read, so no result holds once a read was refused.
		if cause := context.Cause(ctx); cause != nil {
			pages, err = 0, fmt.Errorf("count pages: %w", cause)
		}
	}()

	src := &source{ctx: ctx, stop: stop, file: file}
	body, err := trim(src, size)
	if err != nil {
		return 0, err
	}
	reader := &skimmer{source: src, body: body}
	doc, err := pdfcpu.Read(ctx, reader, configuration())
	switch {
	case errors.Is(err, pdfcpu.ErrWrongPassword), errors.Is(err, pdfcpu.ErrUnsupportedEncryptionFeature):
		return 0, errEncrypted
	case err != nil, reader.repairing() && !repairable(doc):
		return 0, errDamaged
	}
	reader.loaded = true

	tree := pageTree{source: src, doc: doc, seen: map[int]bool{}, unpacked: map[int]bool{}}
	return tree.count()
}

// configuration touches no config folder and loads no fonts, unlike pdfcpu's default.
func configuration() *model.Configuration {
	conf := model.NewStatelessConfiguration()
	conf.Limits.MaxObjectCount = maxObjects
	conf.Limits.MaxXRefEntries = maxObjects
	conf.Limits.MaxObjectBytes = maxObjectSize
	conf.Limits.MaxStreamBytes = maxStreamSize
	conf.Limits.MaxDecodeBytes = maxStreamSize
	conf.Limits.MaxRecursionDepth = maxDepth
	return conf
}

// trim cuts off the junk around a PDF. It refuses a truncated one, in which pdfcpu
// would find an earlier revision and so, perhaps, too few pages.
func trim(file io.ReaderAt, size int64) (*io.SectionReader, error) {
	if size <= 0 {
		return nil, errEmpty
	}
	head := make([]byte, min(size, maxJunkBefore))
	if n, _ := file.ReadAt(head, 0); n < len(head) {
		return nil, errTruncated
	}
	start := int64(bytes.Index(head, []byte("%PDF-")))
	if start < 0 {
		return nil, errNotPDF
	}

	tail := make([]byte, min(size-start, maxJunkAfter))
	if n, _ := file.ReadAt(tail, size-int64(len(tail))); n < len(tail) {
		return nil, errTruncated
	}
	tail = tail[max(0, bytes.LastIndex(tail, []byte("startxref"))):]
	end := trailerEnd.Find(tail)
	junk := tail[len(end):]
	if end == nil || pdfSyntax.Match(junk) {
		return nil, errTruncated
	}
	return io.NewSectionReader(file, start, size-start-int64(len(junk))), nil
}

// repairable reports whether a cross-reference table rebuilt by scanning can be trusted.
// The scan misses updates inside object streams, and takes an attached PDF's objects for the file's own.
func repairable(doc *model.Context) bool {
	for _, entry := range doc.Table {
		switch o := entry.Object.(type) {
		case types.ObjectStreamDict:
			return false
		case types.StreamDict:
			if o.Dict["First"] != nil || bytes.Contains(o.Raw, []byte("%PDF-")) {
				return false
			}
		}
	}
	return true
}
