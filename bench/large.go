package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"
)

const (
	largeInput  = 200e6
	largeResult = 100e6
	largeTarget = 80
)

// measureLarge passes large PDFs the whole way: download, page count, two
// uploads, rules and a field of each JSON answer, the ledger, and a JSON callback.
func measureLarge(ctx context.Context, l *lab) ([]row, error) {
	delivered, routes := make(chan int64, l.rounds), http.NewServeMux()
	routes.HandleFunc("/large.pdf", func(w http.ResponseWriter, _ *http.Request) { writeLargePDF(w) })
	routes.HandleFunc("/parse", func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, `{"text": "`)
		repeat(w, strings.Repeat("word ", 15)+`page\n`, largeResult/2/80)
		_, _ = fmt.Fprintf(w, `", "whole": %t}`, size > largeInput)
	})
	routes.HandleFunc("/parsed", func(_ http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body)
		delivered <- size
	})
	server := httptest.NewServer(routes)
	defer server.Close()
	d, err := l.deploy(ctx, fmt.Sprintf(`worker:
  input: {url: "%s/{{ body }}"}
  slices: {size: 1}
  http:
    url: "%[1]s/parse?pages={{ slice.range }}"
    multipart: [{name: files, file: input}]
    rules: [{when: "json.whole != true", then: fail}]
    result: "{{ json.text }}"
  deliver: {url: "%[1]s/parsed", json: {state: "{{ state }}", parts: "{{ result }}"}}`, server.URL))
	if err != nil {
		return nil, err
	}
	defer d.stop()

	var times []time.Duration
	for range l.rounds {
		began := time.Now()
		if err := d.send(ctx, false, "large.pdf"); err != nil {
			return nil, err
		}
		if size, err := next(ctx, delivered); err != nil {
			return nil, err
		} else if size < largeResult {
			return nil, fmt.Errorf("the callback got only %d bytes", size)
		}
		times = append(times, time.Since(began))
	}
	peak, err := peakMegabytes(d.command.Process)
	return []row{
		latencyRow("Gantry, 200 MB in and 100 MB out: send to callback", times),
		{
			subject: "Gantry, peak resident memory", median: fmt.Sprintf("%.0f MB", peak), spread: fmt.Sprint(l.rounds, " jobs"),
			target: verdict(fmt.Sprintf("under %d MB", largeTarget), peak < largeTarget),
		},
	}, err
}

// repeat writes text about count times, in large writes.
func repeat(to io.Writer, text string, count int) {
	const batch = 1000
	for block := strings.Repeat(text, batch); count > 0; count -= batch {
		_, _ = io.WriteString(to, block)
	}
}

// writeLargePDF writes two pages, whose content is largeInput bytes.
func writeLargePDF(to io.Writer) {
	const line = "% padding\n"
	text, offsets := "%PDF-1.4\n", ""
	for i, object := range []string{
		"<< /Type /Catalog /Pages 2 0 R >>\nendobj",
		"<< /Type /Pages /Kids [3 0 R 4 0 R] /Count 2 /MediaBox [0 0 612 792] >>\nendobj",
		"<< /Type /Page /Parent 2 0 R /Contents 5 0 R >>\nendobj",
		"<< /Type /Page /Parent 2 0 R /Contents 5 0 R >>\nendobj",
		fmt.Sprintf("<< /Length %d >>\nstream", int(largeInput)),
	} {
		offsets += fmt.Sprintf("%010d 00000 n \n", len(text))
		text += fmt.Sprintf("%d 0 obj\n%s\n", i+1, object)
	}
	_, _ = io.WriteString(to, text)
	repeat(to, line, largeInput/len(line))
	const end = "\nendstream\nendobj\n"
	_, _ = fmt.Fprintf(to, "%sxref\n0 6\n0000000000 65535 f \n%strailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n", end, offsets, len(text)+largeInput+len(end))
}
