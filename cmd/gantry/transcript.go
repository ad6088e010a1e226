package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/gabriel-vasile/mimetype"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/worker"
)

const (
	// shownText is how many characters of a body are shown. Far more is read, so that no secret is cut in two.
	shownText = 2000
	readText  = 256 << 10

	pollSetting = "worker.http.poll"
)

// transcript shows a job's steps, with secrets hidden and nothing that steers a terminal.
type transcript struct {
	output  io.Writer
	secrets secrets

	// mu is for downloads, which have a goroutine of their own.
	mu sync.Mutex
	// steps holds the setting of each step so far.
	steps     []string
	published bool
}

func (t *transcript) note(format string, values ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	fmt.Fprintln(t.output, "#", printable(t.secrets.hide(fmt.Sprintf(format, values...))))
}

func (t *transcript) line(text string) { fmt.Fprintln(t.output, printable(t.secrets.hide(text))) }

// action shows a step whole the first time, and by its first line for later slices.
func (t *transcript) action(action worker.Action) {
	t.mu.Lock()
	defer t.mu.Unlock()
	repeated := slices.Contains(t.steps, action.Setting)
	if repeated && action.Setting == pollSetting && t.steps[len(t.steps)-1] == pollSetting {
		return
	}
	if t.steps = append(t.steps, action.Setting); !repeated {
		t.line("# " + action.Setting)
	}
	switch {
	case action.Request != nil:
		t.line(action.Request.Method + " " + action.Request.URL.String())
	case action.Command != nil:
		t.command(action.Command)
	default:
		t.line("To " + action.Destination)
	}
	if repeated {
		return
	}
	var mediaType string
	if action.Request != nil {
		t.headers(action.Request.Header)
		mediaType = action.Request.Header.Get("Content-Type")
	}
	if action.Body != nil {
		body := action.Body()
		defer func() { _ = body.Close() }() // It was only read.
		t.body(body, mediaType)
	}
	t.line("")
}

func (t *transcript) message(message broker.Message) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.published = true
	t.line("# worker.publish")
	t.line("To " + message.Topic)
	if message.Tag != "" {
		t.line("Tag: " + message.Tag)
	}
	for _, name := range slices.Sorted(maps.Keys(message.Properties)) {
		t.line(name + "=" + message.Properties[name])
	}
	t.body(bytes.NewReader(message.Body), "")
	t.line("")
}

func (t *transcript) command(words []string) {
	shown := make([]string, len(words))
	for i, word := range words {
		if i > 0 && strings.HasPrefix(words[i-1], "-") && namesSecret.MatchString(words[i-1]) {
			word = hidden
		}
		// Secrets go first, since quoting would change them.
		shown[i] = shellWord(shortened(t.secrets.hide(word), shownText))
	}
	fmt.Fprintln(t.output, printableLines(strings.Join(shown, " ")))
}

func (t *transcript) headers(header http.Header) {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		if harmlessHeader.MatchString(name) {
			t.line(name + ": " + header.Get(name))
		} else {
			t.line(name + ": " + hidden)
		}
	}
}

func (t *transcript) body(body io.Reader, mediaType string) {
	t.line("")
	kind, parameters, _ := mime.ParseMediaType(mediaType) // Without one, the content tells.
	if kind != "multipart/form-data" {
		fmt.Fprintln(t.output, printableLines(strings.TrimSuffix(t.summary(body), "\n")))
		return
	}
	for form := multipart.NewReader(body, parameters["boundary"]); ; {
		part, err := form.NextRawPart()
		switch {
		case err != nil:
			return
		case part.FileName() != "":
			size, _ := io.Copy(io.Discard, part) // A fault shows when it is sent.
			t.line(fmt.Sprintf("%s: (the file %s, %s of %s)", part.FormName(), part.FileName(), sizeText(size), cmp.Or(part.Header.Get("Content-Type"), "data")))
		case namesSecret.MatchString(part.FormName()):
			t.line(part.FormName() + ": " + hidden)
		default:
			t.line(part.FormName() + ": " + t.summary(part))
		}
	}
}

// summary returns short text as it is, the start of long text, and the size of anything else.
func (t *transcript) summary(body io.Reader) string {
	head, _ := io.ReadAll(io.LimitReader(body, readText)) // A fault shows when it is sent.
	rest, _ := io.Copy(io.Discard, body)
	size := sizeText(int64(len(head)) + rest)
	// The last character may have been cut.
	valid := utf8.Valid(head) || rest > 0 && len(bytes.ToValidUTF8(head, nil)) > len(head)-utf8.UTFMax
	if !valid || bytes.IndexByte(head, 0) >= 0 || bytes.HasPrefix(head, []byte("%PDF-")) {
		return fmt.Sprintf("(%s of %s)", size, mimetype.Detect(head))
	}
	text := t.secrets.hide(string(head))
	if start := shortened(text, shownText); start != text {
		return fmt.Sprintf("%s (%s in all)", start, size)
	}
	return text
}

func sizeText(size int64) string { return humanize.IBytes(uint64(max(size, 0))) }
