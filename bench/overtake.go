package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	bulkPages = 20
	pageTime  = 200 * time.Millisecond
	// An urgent job of one page arrives during each of overtakes bulk jobs.
	overtakes = 31

	overtakeTarget   = 10
	throughputTarget = 0.97
)

// queue is a contender that feeds an HTTP worker, one call at a time. A job's body is its number of pages.
type queue interface {
	send(ctx context.Context, urgent bool, body string) error
	stop()
}

// measureOvertake times how long an urgent job waits for a worker that is busy with bulk jobs.
func measureOvertake(ctx context.Context, l *lab) ([]row, error) {
	contenders := []struct {
		name  string
		start func(context.Context, *lab, string) (queue, error)
	}{
		{"Gantry, slices of a page", startSlicing},
		{"PRIORITY topic, SimpleConsumer", startPriorityTopic},
		{"asynq, strict priority", startAsynq},
	}
	// They mostly sleep, so they run side by side, each with a worker of its own.
	var running errgroup.Group
	workers := make([]*pagedWorker, len(contenders))
	for i, contender := range contenders {
		workers[i] = newPagedWorker()
		server := httptest.NewServer(workers[i])
		defer server.Close()
		q, err := contender.start(ctx, l, server.URL)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("%s: %w", contender.name, err), running.Wait())
		}
		defer q.stop()
		running.Go(func() error { return workers[i].feed(ctx, q) })
	}
	if err := running.Wait(); err != nil {
		return nil, err
	}

	var waits, rates []row
	for i, w := range workers {
		waits = append(waits, latencyRow(contenders[i].name+": urgent wait", w.waits))
		rates = append(rates, row{
			subject: contenders[i].name + ": throughput", median: fmt.Sprintf("%.3f pages/s", w.rate()),
			spread: fmt.Sprintf("%d pages twice, %s between calls", w.pages-overtakes*(bulkPages+1), short(median(w.gaps))),
		})
	}
	own := workers[0]
	shorter := float64(min(median(workers[1].waits), median(workers[2].waits))) / float64(median(own.waits))
	waits[0].ratio, waits[0].target = fmt.Sprintf("%.1fx", shorter), verdict(fmt.Sprintf("%dx", overtakeTarget), shorter >= overtakeTarget)
	share := own.rate() / max(workers[1].rate(), workers[2].rate())
	rates[0].ratio, rates[0].target = fmt.Sprintf("%.3fx", share), verdict("within 3%, none twice", share >= throughputTarget && own.pages == overtakes*(bulkPages+1))
	return append(waits, rates...), nil
}

func startSlicing(ctx context.Context, l *lab, url string) (queue, error) {
	return l.deploy(ctx, fmt.Sprintf(`worker:
  slices: {pages: "{{ body }}", size: 1}
  http: {url: "%s/?first={{ slice.first }}&last={{ slice.last }}"}`, url))
}

// pagedWorker takes pageTime a page, for a range of pages or a whole job.
type pagedWorker struct {
	bulkBegan, urgentBegan chan time.Time
	jobEnded               chan struct{}
	waits                  []time.Duration

	mu           sync.Mutex
	pages        int
	began, ended time.Time
	gaps         []time.Duration
}

func newPagedWorker() *pagedWorker {
	const room = 4 * overtakes
	return &pagedWorker{bulkBegan: make(chan time.Time, room), urgentBegan: make(chan time.Time, room), jobEnded: make(chan struct{}, room)}
}

func (w *pagedWorker) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	body, _ := io.ReadAll(request.Body)
	pages, _ := strconv.Atoi(string(body))
	first, last := 1, pages
	_, _ = fmt.Sscanf(request.URL.RawQuery, "first=%d&last=%d", &first, &last) // A whole job has no range.
	if w.began.IsZero() {
		w.began = now
	} else {
		w.gaps = append(w.gaps, now.Sub(w.ended))
	}
	if pages == 1 {
		w.urgentBegan <- now
	} else if first == 1 {
		w.bulkBegan <- now
	}

	time.Sleep(time.Duration(last-first+1) * pageTime)
	_, _ = io.WriteString(response, strings.Repeat("text ", 600*(last-first+1)))
	if w.pages, w.ended = w.pages+last-first+1, time.Now(); last == pages {
		w.jobEnded <- struct{}{}
	}
}

func (w *pagedWorker) rate() float64 {
	return overtakes * (bulkPages + 1) / w.ended.Sub(w.began).Seconds()
}

// feed sends the urgent jobs at the same points of the bulk ones for every contender.
func (w *pagedWorker) feed(ctx context.Context, q queue) error {
	for range overtakes {
		if err := q.send(ctx, false, strconv.Itoa(bulkPages)); err != nil {
			return err
		}
	}
	for i := 1; i <= overtakes; i++ {
		began, err := next(ctx, w.bulkBegan)
		if err != nil {
			return err
		}
		// Multiples of the golden ratio spread evenly, over a job and over a slice.
		_, point := math.Modf(float64(i) * math.Phi)
		time.Sleep(time.Until(began.Add(time.Duration(point * float64(bulkPages*pageTime)))))
		sent := time.Now()
		if err := q.send(ctx, true, "1"); err != nil {
			return err
		}
		if began, err = next(ctx, w.urgentBegan); err != nil {
			return err
		}
		w.waits = append(w.waits, began.Sub(sent))
	}
	for range 2 * overtakes {
		if _, err := next(ctx, w.jobEnded); err != nil {
			return err
		}
	}
	return nil
}

// next receives from a channel, within roundTimeout.
func next[T any](ctx context.Context, from <-chan T) (value T, err error) {
	select {
	case value = <-from:
		return value, nil
	case <-time.After(roundTimeout):
		return value, errors.New("the worker waited in vain for a call")
	case <-ctx.Done():
		return value, ctx.Err()
	}
}
