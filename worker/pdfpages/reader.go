package pdfpages

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/model"
	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/types"
)

const (
	readBudget   = 1 << 30   // Bytes read, which bounds the time.
	memoryBudget = 256 << 20 // Bytes that pdfcpu is estimated to keep.

	entryCost    = 200  // Bytes kept for each object in an object stream.
	parsedCost   = 16   // Bytes kept, at worst, for each byte of a parsed object.
	unknownCost  = 4    // Bytes kept for each byte of anything else.
	maxFlateGain = 1032 // The highest ratio that Deflate reaches.
	chunkSize    = 1 << 10
)

// source is the file, with the budgets of one call. Its first failure ends ctx, which stops pdfcpu.
type source struct {
	ctx        context.Context //nolint:containedctx // ReadAt takes none, and a source lives for one call.
	stop       context.CancelCauseFunc
	file       io.ReaderAt
	read, kept int64
}

func (s *source) ReadAt(p []byte, off int64) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := s.file.ReadAt(p, off)
	if err != nil && !errors.Is(err, io.EOF) {
		s.stop(fmt.Errorf("the file could not be read; check its storage and run the job again: %w", err))
	}
	if s.read += int64(n); s.read > readBudget {
		s.stop(errTooCostly)
	}
	return n, err
}

func (s *source) keep(size int) {
	if s.kept += int64(size); s.kept > memoryBudget {
		s.stop(errTooCostly)
	}
}

// skimmer keeps pdfcpu.Read, which has no lazy mode, from loading every object and stream.
// Read seeks to each object and skips those at which it gets io.EOF, so Seek gives that
// answer for all that are not needed to open the file. pageTree parses the rest on demand.
type skimmer struct {
	*source
	body    *io.SectionReader
	rewinds int
	loaded  bool // pdfcpu.Read has returned, so nothing is hidden or kept any more.
	prepaid bool // Seek has charged for what is being read.
}

// repairing reports whether pdfcpu is rebuilding the cross-reference table, for which it must see
// every object. It goes to the start of the file once for the header, and again only for that.
func (s *skimmer) repairing() bool { return s.rewinds > 1 }

func (s *skimmer) Read(p []byte) (int, error) {
	// pdfcpu buffers afresh for each object, and most are short.
	n, err := s.body.Read(p[:min(len(p), chunkSize)])
	if !s.loaded && !s.prepaid {
		s.keep(n * unknownCost)
	}
	return n, err
}

func (s *skimmer) Seek(offset int64, whence int) (int64, error) {
	s.prepaid = false
	if whence == io.SeekStart && !s.loaded {
		if offset == 0 {
			s.rewinds++
		} else if !s.repairing() && s.hide(offset) {
			return 0, io.EOF
		}
	}
	return s.body.Seek(offset, whence)
}

// hide reports whether offset holds an object that is not needed to open the file,
// and charges for one that is. It goes by keys, since writers omit /Type.
func (s *skimmer) hide(offset int64) bool {
	object, size, stream := s.peek(offset)
	switch o := object.(type) {
	case nil:
		return false
	case types.Array:
		if len(o) > 2 { // Longer than a file ID or a list of filters.
			return true
		}
	case types.Dict:
		switch {
		case stream && o["First"] != nil: // An object stream, whose index is unpacked at once.
			s.keep(bounded(o["N"], maxObjects)*entryCost + bounded(o["First"], maxStreamSize))
		case stream && o["W"] != nil: // A cross-reference stream, which is unpacked whole.
			unpacked := maxStreamSize
			if o["Filter"] == nil || o["Filter"] == types.Name("FlateDecode") {
				unpacked = min(unpacked, bounded(o["Length"], maxStreamSize/maxFlateGain)*maxFlateGain)
			}
			s.keep(unpacked)
		case stream:
			return true
		case o["Pages"] != nil: // The catalog.
		case o["Filter"] != nil, o["StdCF"] != nil, o["CFM"] != nil, o["Predictor"] != nil: // How to decrypt and unpack.
		default:
			return true
		}
	}
	s.keep(size * parsedCost)
	s.prepaid = true
	return false
}

// bounded returns o if it is an integer from 0 to limit, and otherwise assumes the worst.
func bounded(o types.Object, limit int) int {
	if n, ok := o.(types.Integer); ok && n >= 0 {
		return min(int(n), limit)
	}
	return limit
}

var objectStart = regexp.MustCompile(`^\s*\d+\s+\d+\s*obj`)

// peek parses the object at offset, up to its stream if it has one. It returns nil if there is no object.
func (s *skimmer) peek(offset int64) (object types.Object, size int, stream bool) {
	for window := chunkSize / 4; window <= maxObjectSize; window *= 4 {
		buf := make([]byte, window)
		n, _ := s.body.ReadAt(buf, offset)
		header := objectStart.Find(buf[:n])
		if header == nil {
			break
		}
		rest := string(buf[len(header):n])
		object, err := model.ParseObject(s.ctx, &rest, 0, maxDepth)
		rest = strings.TrimSpace(rest)
		if err == nil && len(rest) >= len("stream") {
			return object, n - len(rest), strings.HasPrefix(rest, "stream")
		}
		if n < window || bytes.Contains(buf, []byte("endobj")) {
			break
		}
	}
	return nil, 0, false
}
