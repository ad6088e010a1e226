package worker

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
)

const (
	// spareDownloads files, and two more per slot, are kept for jobs that are not running.
	spareDownloads = 8
	// downloadGlance is how often a job that waits for its file offers its slot.
	downloadGlance = 20 * time.Millisecond
)

// downloads keeps each job's file on disk until the job ends. A download goes on
// while its job has stepped aside, so a large file holds up no urgent job.
type downloads struct {
	*fetcher
	dir    string
	spare  int
	logger *slog.Logger

	background sync.WaitGroup
	loaded     sync.Once
	mu         sync.Mutex
	// byName holds them by the name of their folder: a hash of the job's id, and one of the URL.
	byName map[string]*download
	// removing holds the folders that are being removed.
	removing map[string]chan struct{}
}

type download struct {
	name   string
	cancel context.CancelFunc
	// err is set before done is closed.
	done chan struct{}
	err  error

	users    int
	lastUsed time.Time
	unwanted bool
}

func newDownloads(settings config.Config, options Options) *downloads {
	return &downloads{
		fetcher: newFetcher(*settings.Worker.Input, newCaller(settings, options)), logger: options.Logger,
		dir: filepath.Join(settings.DataDir, "inputs"), spare: spareDownloads + 2*settings.AllSlots(),
		byName: map[string]*download{}, removing: map[string]chan struct{}{},
	}
}

func shortHash(text string) string {
	digest := sha256.Sum256([]byte(text))
	return hex.EncodeToString(digest[:12])
}

func (d *downloads) open(ctx context.Context, w *work) (opened input, err error) {
	address, err := d.address(w.scope)
	if err != nil {
		return opened, gantry.Fail(err)
	}
	file := d.acquire(*w.job, address)
	if err := d.await(ctx, w, file); err != nil {
		d.release(file, false)
		return opened, err
	}
	if err = file.err; err == nil {
		opened, err = openDownload(filepath.Join(d.dir, file.name))
	}
	if err != nil {
		d.release(file, true)
		return opened, err
	}
	closeFile := opened.close
	opened.close = func() {
		closeFile()
		d.release(file, false)
	}
	return opened, nil
}

// await leaves the time limit to worker.input.timeout.
func (d *downloads) await(ctx context.Context, w *work, file *download) error {
	glance := time.NewTicker(downloadGlance)
	defer glance.Stop()
	for waiting := !isClosed(file.done); waiting; {
		select {
		case <-glance.C:
		case <-file.done:
			waiting = false
		}
		w.run.RestartTimeout()
		if err := w.run.StepAside(ctx); err != nil {
			return err
		}
	}
	return nil
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

func (d *downloads) acquire(job gantry.Job, address *url.URL) *download {
	d.loaded.Do(d.load)
	name := shortHash(job.ID) + "-" + shortHash(address.String())
	d.mu.Lock()
	defer d.mu.Unlock()
	file := d.byName[name]
	if file == nil {
		ctx, cancel := context.WithCancel(context.Background())
		file = &download{name: name, cancel: cancel, done: make(chan struct{})}
		d.byName[name] = file
		removed := d.removing[name]
		d.background.Go(func() {
			defer close(file.done)
			if removed != nil {
				<-removed
			}
			file.err = d.fetch(ctx, &job, address, filepath.Join(d.dir, name))
		})
	}
	file.users, file.unwanted = file.users+1, false
	return file
}

// load takes up what the last engine has downloaded.
func (d *downloads) load() {
	folders, err := os.ReadDir(d.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		d.logger.Warn("cannot list the downloaded inputs", "error", err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, folder := range folders {
		file := &download{name: folder.Name(), cancel: func() {}, done: make(chan struct{})}
		close(file.done)
		d.byName[file.name] = file
		if info, err := os.Stat(filepath.Join(d.dir, file.name, receiptName)); err == nil {
			file.lastUsed = info.ModTime()
		} else {
			d.remove(file)
		}
	}
}

func (d *downloads) release(file *download, failed bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	file.users, file.lastUsed, file.unwanted = file.users-1, time.Now(), file.unwanted || failed
	d.trim()
}

func (d *downloads) forget(ids []string) {
	d.loaded.Do(d.load)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, id := range ids {
		prefix := shortHash(id)
		for name, file := range d.byName {
			file.unwanted = file.unwanted || strings.HasPrefix(name, prefix)
		}
	}
	d.trim()
}

// trim removes the files that are not wanted, and the oldest of too many.
func (d *downloads) trim() {
	idle := slices.DeleteFunc(slices.Collect(maps.Values(d.byName)), func(file *download) bool { return file.users > 0 })
	slices.SortFunc(idle, func(a, b *download) int { return b.lastUsed.Compare(a.lastUsed) })
	kept := 0
	for _, file := range idle {
		if file.unwanted || kept == d.spare {
			d.remove(file)
		} else {
			kept++
		}
	}
}

func (d *downloads) remove(file *download) {
	removed := make(chan struct{})
	delete(d.byName, file.name)
	d.removing[file.name] = removed
	file.cancel()
	d.background.Go(func() {
		defer close(removed)
		<-file.done
		if err := os.RemoveAll(filepath.Join(d.dir, file.name)); err != nil {
			d.logger.Warn("cannot remove a downloaded input", "error", err)
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.removing[file.name] == removed {
			delete(d.removing, file.name)
		}
	})
}

func (d *downloads) close() {
	d.mu.Lock()
	for _, file := range d.byName {
		if file.cancel(); !isClosed(file.done) {
			d.remove(file)
		}
	}
	d.mu.Unlock()
	d.background.Wait()
}

// diskFault is the engine's fault, and not the job's.
func diskFault(err error) error {
	return gantry.Busy(fmt.Errorf("cannot write to the data folder; free space on its disk: %w", err))
}
