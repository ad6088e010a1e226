package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/cheggaaa/pb/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

const (
	redrawInterval = 100 * time.Millisecond
	// widestBar is also the width on a terminal that does not tell its own.
	widestBar = 80

	barTemplate pb.ProgressBarTemplate = `{{string . "text"}}{{if .Total}} {{counters . "%s/%s"}}{{end}} {{if .Total}}{{bar . "[" "=" ">" " " "]"}}{{else}}{{bar . " " " " " " " " " "}}{{end}}`
)

// progress is a line on standard error that is redrawn in place, if that is a terminal.
// It draws only when it is called, so nothing comes between a clear and the next write.
type progress struct {
	terminal *os.File
	// bar is nil if there is to be none.
	bar     *pb.ProgressBar
	visible bool
	drawn   time.Time

	results io.Writer
	// mayShare is true if the results may reach the terminal too, perhaps through a pipe.
	mayShare bool
	// midLine is true while the results end in a line that a redraw would wipe out.
	midLine bool
}

func newProgress(command *cobra.Command, wanted bool) *progress {
	p := &progress{results: command.OutOrStdout()}
	if p.terminal, _ = command.ErrOrStderr().(*os.File); wanted && isTerminal(p.terminal) && os.Getenv("TERM") != "dumb" {
		p.bar = barTemplate.New(0).SetWriter(p.terminal).Set(pb.Static, true).Set(pb.Color, false).Start()
		p.mayShare = !isRegularFile(p.results)
	}
	return p
}

func isRegularFile(stream any) bool {
	file, ok := stream.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}

func (p *progress) enabled() bool { return p.bar != nil }

// show draws text, and a bar after it unless total is 0.
func (p *progress) show(text string, done, total int) {
	if !p.enabled() || p.visible && time.Since(p.drawn) < redrawInterval {
		return
	}
	if p.midLine {
		fmt.Fprintln(p.terminal)
	}
	width := widestBar
	if columns, _, err := term.GetSize(int(p.terminal.Fd())); err == nil && columns > 1 {
		width = min(width, columns-1) // Some terminals wrap on writing the last column.
	}
	p.bar.SetWidth(width).Set("text", text).SetTotal(int64(max(total, 0))).SetCurrent(int64(max(done, 0))).Write()
	p.visible, p.drawn, p.midLine = true, time.Now(), false
}

func (p *progress) clear() {
	if p.visible {
		fmt.Fprint(p.terminal, "\r", strings.Repeat(" ", p.bar.Width()), "\r")
		p.visible = false
	}
}

// Write passes results on, with the bar out of their way.
func (p *progress) Write(data []byte) (int, error) {
	if p.mayShare && len(data) > 0 {
		p.clear()
		p.midLine = data[len(data)-1] != '\n'
	}
	return p.results.Write(data)
}
