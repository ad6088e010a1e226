package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	freezeTarget = 20 * time.Millisecond
	freezes      = 200
	freezeWarmUp = 20
)

// measureFreeze times from sending an urgent job until its command runs, while
// a bulk command spins on a core.
func measureFreeze(ctx context.Context, l *lab) ([]row, error) {
	path := filepath.Join(l.folder, l.newName("pipe"))
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, err
	}
	pipe, err := os.OpenFile(path, os.O_RDWR, 0) //nolint:gosec // The path is our own.
	if err != nil {
		return nil, err
	}
	defer func() { _ = pipe.Close() }()
	d, err := l.deploy(ctx, fmt.Sprintf(`preempt: freeze
worker:
  command: [sh, -c, 'echo >"$1"; while [ "$GANTRY_LANE" = bulk ]; do :; done', --, %q]`, path))
	if err != nil {
		return nil, err
	}
	defer d.stop()

	var waits []time.Duration
	for i, lines := 0, bufio.NewReader(pipe); i <= freezeWarmUp+freezes; i++ {
		sent := time.Now()
		if err = pipe.SetReadDeadline(sent.Add(roundTimeout)); err == nil {
			err = d.send(ctx, i > 0, "job")
		}
		if err == nil {
			_, err = lines.ReadString('\n')
		}
		if err != nil {
			return nil, err
		}
		if i > freezeWarmUp {
			waits = append(waits, time.Since(sent))
		}
		time.Sleep(100 * time.Millisecond)
	}
	r := latencyRow("Gantry, freeze: urgent send to its command running", waits)
	r.target = verdict(fmt.Sprint("under ", freezeTarget), median(waits) < freezeTarget)
	return []row{r}, nil
}
