package main

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/gantry/gantry"
)

// account tells what happens to each file as it happens, and sums it up.
type account struct {
	out   io.Writer
	start time.Time

	mu      sync.Mutex
	byPath  map[string]*record
	started []*record
}

// record is what has happened to one file.
type record struct {
	file
	lane    string
	arrived time.Time
	// waited is the time from the arrival to the first start.
	waited time.Duration
	runs   int
	// reads counts the pages begun, and lastPage is the furthest of them.
	reads, lastPage int
	err             error
}

func newAccount(out io.Writer) *account {
	return &account{out: out, start: time.Now(), byPath: map[string]*record{}}
}

func (a *account) noteArrival(lane string, pdf file) {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := &record{file: pdf, lane: lane, arrived: time.Now()}
	a.byPath[pdf.path] = r
	if lane == urgentLane {
		a.tell(r, "ARRIVES")
	}
}

func (a *account) noteStart(path string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := a.byPath[path]
	if r.runs++; r.runs > 1 {
		a.tell(r, fmt.Sprintf("resumes at page %d", r.lastPage+1))
		return
	}
	r.waited = time.Since(r.arrived)
	a.started = append(a.started, r)
	a.tell(r, "starts")
}

func (a *account) notePage(path string, page int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := a.byPath[path]
	r.reads++
	r.lastPage = max(r.lastPage, page)
}

func (a *account) noteEnd(path string, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := a.byPath[path]
	switch r.err = err; {
	case err == nil:
		a.tell(r, "is done")
	case errors.Is(err, gantry.ErrPreempted), errors.Is(err, gantry.ErrStopping):
		a.tell(r, fmt.Sprintf("steps aside after page %d of %d", r.lastPage, r.pages))
	default:
		a.tell(r, "fails: "+err.Error())
	}
}

func (a *account) tell(r *record, what string) {
	fmt.Fprintf(a.out, "%6.2fs  %-6s  %s %s\n", time.Since(a.start).Seconds(), r.lane, r.name(), what)
}

// summarize lists the files in the order of their first starts. The name comes
// last, since Chinese names are wider than their length.
func (a *account) summarize() {
	a.mu.Lock()
	defer a.mu.Unlock()
	fmt.Fprintf(a.out, "\n%7s  %-6s  %5s  %-6s  %s\n", "WAITED", "LANE", "PAGES", "RESULT", "FILE")
	var done, pages, repeated int
	for _, r := range a.started {
		result := "failed"
		if r.err == nil {
			result, done, pages = "done", done+1, pages+r.pages
		}
		repeated += r.reads - r.lastPage
		fmt.Fprintf(a.out, "%6.2fs  %-6s  %5d  %-6s  %s\n", r.waited.Seconds(), r.lane, r.lastPage, result, r.name())
	}
	fmt.Fprintf(a.out, "\n%d of %d files done: %d pages, %d of them read twice.\n", done, len(a.started), pages, repeated)
}
