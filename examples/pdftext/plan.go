package main

import (
	"cmp"
	"slices"
	"time"
)

const (
	// demoLength is what the pace aims at, however many pages there are.
	demoLength  = 12 * time.Second
	slowestPace = time.Second
)

// plan is which files play which part.
type plan struct {
	// bulk has the longest file first, for the urgent one to interrupt.
	bulk   []file
	urgent file
	// note says where the files come from.
	note string
}

// newPlan casts the PDFs in folder, or samples if it is "". It writes the
// samples that it needs into scratch.
func newPlan(folder, scratch string) (plan, error) {
	if folder == "" {
		samples, err := writeSamples(scratch, append([]file{urgentSample}, bulkSamples...)...)
		if err != nil {
			return plan{}, err
		}
		return plan{urgent: samples[0], bulk: samples[1:], note: "The files are samples; `make demo DIR=folder` runs on your own."}, nil
	}

	files, err := findPDFs(folder)
	if err != nil {
		return plan{}, err
	}
	slices.SortStableFunc(files, func(a, b file) int { return cmp.Compare(b.pages, a.pages) })
	shortest := len(files) - 1
	for files[shortest].pages == 0 {
		shortest--
	}
	if shortest > 0 {
		urgent := files[shortest]
		return plan{urgent: urgent, bulk: slices.Delete(files, shortest, shortest+1), note: "Your shortest file plays the urgent one."}, nil
	}
	samples, err := writeSamples(scratch, urgentSample)
	if err != nil {
		return plan{}, err
	}
	return plan{urgent: samples[0], bulk: files, note: "You have one readable file, so a sample plays the urgent one."}, nil
}

func (p plan) pages() int {
	pages := p.urgent.pages
	for _, bulk := range p.bulk {
		pages += bulk.pages
	}
	return pages
}

// pace is the time per page.
func (p plan) pace() time.Duration {
	return max(time.Millisecond, min(slowestPace, demoLength/time.Duration(p.pages())).Truncate(time.Millisecond))
}

// cue is the page of the first bulk file during which the urgent one arrives.
func (p plan) cue() int { return max(1, p.bulk[0].pages/2) }
