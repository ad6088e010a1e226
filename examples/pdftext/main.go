// Command pdftext extracts the text of PDFs page by page on the embedded
// broker, while an urgent file overtakes the bulk ones. The handler is in
// extractor.go; the rest stages the demo and tells what happens.
//
//	make demo
//	make demo DIR=folder
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"
)

func main() {
	folder := flag.String("dir", "", "a `folder` of PDFs (default: samples made on the spot)")
	stay := flag.Bool("stay", term.IsTerminal(int(os.Stdout.Fd())), "serve the dashboard on after the last job (default: on a terminal)")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "pdftext: unexpected %q; name a folder with -dir\n", flag.Arg(0))
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := runDemo(ctx, *folder, &page{stay: *stay}, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "pdftext:", err)
		os.Exit(1)
	}
}
