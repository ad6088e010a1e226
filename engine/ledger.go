package engine

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/gantry/gantry/ledger"
)

const sweepInterval = time.Minute

func (e *Engine) lockDataDir() error {
	dir := e.settings.DataDir
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("cannot make the data folder; set data_dir to a place that can be written: %w", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return fmt.Errorf("cannot lock the data folder; set data_dir to a place that can be written: %w", err)
	}
	if !locked {
		return fmt.Errorf("the data folder %s is in use by another engine; stop that one, or give this one its own data_dir", dir)
	}
	e.closers = append(e.closers, lock.Unlock)
	return nil
}

func (e *Engine) openLedger(ctx context.Context) error {
	if err := e.lockDataDir(); err != nil {
		return err
	}
	path := filepath.Join(e.settings.DataDir, "ledger.db")
	if file, err := os.Stat(path); err == nil && file.Size() == 0 {
		e.logger.Warn("the ledger's file is empty, so a new ledger begins", "path", path)
	}
	opened, err := ledger.Open(ctx, path, e.settings.Lanes)
	if err != nil {
		return err
	}
	e.ledgerMu.Lock()
	e.ledger = opened
	e.ledgerMu.Unlock()

	e.loadHistory()
	upkeepCtx, endUpkeep := context.WithCancel(context.WithoutCancel(ctx))
	var upkeep sync.WaitGroup
	upkeep.Go(func() { e.keepUp(upkeepCtx, opened) })
	e.closers = append(e.closers, func() error {
		endUpkeep()
		upkeep.Wait()
		e.saveHistory()
		e.ledgerMu.Lock()
		defer e.ledgerMu.Unlock()
		e.ledger = nil
		return opened.Close()
	})

	left, err := opened.Start()
	for _, orphan := range left.Orphans {
		e.logger.Error("the ledger has unfinished jobs of a lane that the settings lack; they wait until a lane has this topic and group again",
			"lane", orphan.Name, "topic", orphan.Topic, "group", orphan.Group, "jobs", orphan.Jobs)
	}
	e.mu.Lock()
	e.left = left
	e.mu.Unlock()
	return err
}

// keepUp does the ledger's work that no job waits for.
func (e *Engine) keepUp(ctx context.Context, l *ledger.Ledger) {
	report := func(what string, err error) {
		if err != nil && ctx.Err() == nil {
			e.logger.Warn("the ledger's upkeep failed", slog.String("task", what), slog.Any("error", err))
		}
	}
	report("learning ids", l.LearnIDs(ctx))
	minutes := time.NewTicker(time.Minute)
	defer minutes.Stop()
	sweeps := time.NewTicker(min(sweepInterval, max(e.settings.Keep.Results, time.Second)))
	defer sweeps.Stop()
	for {
		select {
		case <-minutes.C:
			e.keepHistory()
		case <-sweeps.C:
			report("deleting old jobs", l.Sweep(ctx, time.Now(), e.settings.Keep))
		case <-ctx.Done():
			return
		}
	}
}

func (e *Engine) useLedger(use func(*ledger.Ledger) error) error {
	e.ledgerMu.RLock()
	defer e.ledgerMu.RUnlock()
	if e.ledger == nil {
		return ErrNotRunning
	}
	return use(e.ledger)
}
