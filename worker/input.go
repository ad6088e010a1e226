package worker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"
	"github.com/gabriel-vasile/mimetype"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/template"
)

var errEmptyFile = errors.New("the file is empty")

// inputs gets each job's file: from its message, a folder or a server.
type inputs struct {
	settings   config.Input
	path, name *template.Template
	// downloads is nil unless the files have URLs.
	downloads *downloads
}

// input is a job's file, open.
type input struct {
	template.File
	// version differs when the content does.
	version string
	close   func()
}

func newInputs(settings config.Config, options Options) *inputs {
	in := &inputs{settings: *cmp.Or(settings.Worker.Input, &config.Input{})}
	in.path, in.name = checked(template.Parse(in.settings.Path)), checked(template.Parse(in.settings.Name))
	if in.settings.URL != "" {
		in.downloads = newDownloads(settings, options)
	}
	return in
}

func (in *inputs) Forget(ids []string) {
	if in.downloads != nil {
		in.downloads.forget(ids)
	}
}

func (in *inputs) Close() error {
	if in.downloads != nil {
		in.downloads.close()
	}
	return nil
}

func (in *inputs) open(ctx context.Context, w *work) (opened input, err error) {
	name, err := in.name.Text(w.scope)
	switch {
	case err != nil:
		return opened, gantry.Fail(fmt.Errorf("worker.input.name: %w", err))
	case in.downloads != nil:
		opened, err = in.downloads.open(ctx, w)
	case in.settings.Path != "":
		opened, err = in.openPath(w.scope)
	default:
		opened.Content, opened.close = sectionOf(w.job.Body), func() {}
	}
	if err == nil {
		opened.File = describe(opened.File, cmp.Or(name, opened.Name, "input"))
	}
	return opened, err
}

func sectionOf(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

// describe gives a file its type, and a name that is safe and has an extension,
// by which parsers tell the format.
func describe(file template.File, name string) template.File {
	kind, _ := mimetype.DetectReader(io.NewSectionReader(file.Content, 0, file.Content.Size())) // After an error it is plain bytes.
	file.Type, _, _ = strings.Cut(kind.String(), ";")
	if file.Name = template.EscapeFileName(name, true); extensionOf(file.Name) == "" {
		file.Name += kind.Extension()
	}
	return file
}

// extensionOf returns "" for what only looks like an extension, as in "report v1.2".
func extensionOf(name string) string {
	extension := strings.ToLower(path.Ext(name))
	const letters = "abcdefghijklmnopqrstuvwxyz"
	if len(extension) > len(".xhtml") || !strings.ContainsAny(extension, letters) || strings.Trim(extension, "."+letters+"0123456789") != "" {
		return ""
	}
	return extension
}

func (in *inputs) openPath(scope *template.Scope) (opened input, err error) {
	name, err := in.path.Text(scope)
	if err != nil {
		return opened, gantry.Fail(fmt.Errorf("worker.input.path: %w", err))
	}
	root, err := openRoot(in.settings.Root)
	if err != nil {
		return opened, gantry.Busy(fmt.Errorf("%w: worker.input.root: %w", gantry.ErrMisconfigured, err))
	}
	defer func() { _ = root.Close() }() // It was only read.
	shown := filepath.Base(name)
	name = nameInside(root.Name(), in.settings.Root, name)

	// Without O_NONBLOCK, opening a named pipe waits for ever.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return opened, pathFault(err)
	}
	opened.close = func() { _ = file.Close() } // It was only read.
	info, err := file.Stat()
	switch {
	case err != nil:
		err = pathFault(err)
	case !info.Mode().IsRegular():
		err = gantry.Fail(errors.New("worker.input.path names a folder or a device, not a file"))
	default:
		err = checkSize(info.Size(), in.settings.MaxSize)
	}
	if err != nil {
		opened.close()
		return opened, err
	}
	opened.File = template.File{Name: shown, Path: filepath.Join(root.Name(), name), Content: io.NewSectionReader(file, 0, info.Size())}
	opened.version = fmt.Sprint(info.Size(), "-", info.ModTime().UnixNano())
	return opened, nil
}

// openRoot opens a folder by its absolute path, without links.
func openRoot(folder string) (*os.Root, error) {
	folder, err := filepath.Abs(folder)
	if err == nil {
		folder, err = filepath.EvalSymlinks(folder)
	}
	if err != nil {
		return nil, err
	}
	return os.OpenRoot(folder)
}

// nameInside makes a name relative to a root, and follows its links if they end
// inside, since [os.Root] refuses every absolute one. That still has the last word.
func nameInside(root, rootAsSet, name string) string {
	if inside, err := filepath.Rel(rootAsSet, name); err == nil && filepath.IsAbs(name) && filepath.IsLocal(inside) {
		name = inside
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(root, name)
	}
	inside, _ := filepath.Rel(root, name) // After an error it is empty, which names no file.
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		if followed, err := filepath.Rel(root, resolved); err == nil && filepath.IsLocal(followed) {
			return followed
		}
	}
	return inside
}

// pathFault leaves out the path, which is text from the message.
func pathFault(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	code, fromSystem := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return gantry.Fail(errors.New("the file that worker.input.path names does not exist"))
	case !fromSystem:
		return gantry.Fail(fmt.Errorf("worker.input.path does not name a file inside worker.input.root: %w", err))
	case code == syscall.EIO, code == syscall.ESTALE, code.Temporary():
		return fmt.Errorf("%w: %w", gantry.ErrInput, err)
	default:
		return gantry.Fail(fmt.Errorf("cannot open the file that worker.input.path names: %w", err))
	}
}

func checkSize(size int64, limit config.Size) error {
	switch {
	case size == 0:
		return gantry.Fail(errEmptyFile)
	case size > int64(limit):
		return gantry.Fail(fmt.Errorf("the file is over worker.input.max_size of %s; raise that, or split the file", humanize.Bytes(uint64(limit)))) //nolint:gosec // It is positive.
	default:
		return nil
	}
}
