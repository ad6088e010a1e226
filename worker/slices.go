package worker

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/template"
)

const (
	maxPages = 100_000
	// firstPages is small and the same for every job, since a scan takes twenty
	// times as long a page as the text before it.
	firstPages = 2
	// maxGrowth keeps a quick title page from making the next slice huge.
	maxGrowth = 6
)

// slicer cuts a job into page ranges.
type slicer struct {
	config.Slices
	// pages is nil if the file's are counted.
	pages *template.Template
	count PageCounter
}

func newSlicer(settings config.Slices, count PageCounter) (*slicer, error) {
	s := &slicer{Slices: settings, count: count}
	if settings.Pages != "" {
		s.pages = checked(template.Parse(settings.Pages))
	} else if count == nil {
		return nil, settingError("worker.slices", "this program cannot count a PDF's pages",
			"set worker.slices.pages, or give the engine pdfpages.Count with app.CountPages or engine.Options.CountPages")
	}
	return s, nil
}

// first returns a job's first slice, or the zero place for a file without pages.
func (s *slicer) first(ctx context.Context, w *work) (place, error) {
	pages, err := s.pagesOf(ctx, w)
	switch {
	case ctx.Err() != nil:
		return place{}, context.Cause(ctx)
	case err != nil:
		return place{}, gantry.Fail(err)
	case pages > maxPages:
		return place{}, gantry.Fail(fmt.Errorf("the job has %d pages, and the limit is %d; split the file", pages, maxPages))
	case pages == 0:
		return place{}, nil
	}
	size := s.Size
	if size == 0 {
		size = firstPages
	}
	return place{First: 1, Last: min(size, pages), Pages: pages}, nil
}

func (s *slicer) pagesOf(ctx context.Context, w *work) (int, error) {
	if s.pages == nil {
		if w.input.Type != "application/pdf" && !strings.EqualFold(path.Ext(w.input.Name), ".pdf") {
			return 0, nil
		}
		return s.count(ctx, w.input.Content, w.input.Content.Size())
	}
	text, err := s.pages.Text(w.scope)
	if err != nil {
		return 0, fmt.Errorf("worker.slices.pages: %w", err)
	}
	pages, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || pages < 1 {
		return 0, fmt.Errorf("worker.slices.pages: %s is not a whole number of 1 or more", s.Pages)
	}
	return pages, nil
}

// next returns the slice after one that took so long, or 0 if that is not known.
func (s *slicer) next(done place, took time.Duration) place {
	next := place{First: done.Last + 1, Pages: done.Pages, Version: done.Version, Overhead: done.Overhead}
	last := done.Last - done.First + 1
	size := cmp.Or(s.Size, last)
	if s.Size == 0 && took > 0 {
		if done.Took > 0 && took > done.Took*9/10 && next.Overhead == 0 {
			next.Overhead = min(took, done.Took)
		}
		// Slices that are mostly overhead would help no urgent job, and starve the rest.
		growth := min(float64(max(s.Target, 2*next.Overhead))/float64(took), maxGrowth)
		if size = max(int(math.Round(float64(last)*growth)), 1); size <= last/2 {
			next.Took = took
		}
	}
	next.Last = done.Last + min(size, done.Pages-done.Last)
	return next
}
