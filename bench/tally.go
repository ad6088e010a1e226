package main

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// tally times one consumer's way through a backlog: from the first message that
// reaches its handler to the broker's answer to the last acknowledgement.
type tally struct {
	want  int
	begin func()
	began time.Time
	// cpuBefore is the process's CPU time when the clock started.
	cpuBefore time.Duration

	mu sync.Mutex
	// acked is a set, so that a second delivery cannot stand in for a missing message.
	acked map[string]struct{}
	// next holds the number that is due in each message group.
	next       map[string]int
	misordered int
	result     chan drained
	failed     chan error
}

// drained is what a backlog cost.
type drained struct {
	jobsPerSecond float64
	cpuPerJob     time.Duration
	misordered    int
}

func newTally(want int) *tally {
	t := &tally{want: want, acked: make(map[string]struct{}, want), next: map[string]int{}, result: make(chan drained, 1), failed: make(chan error, 1)}
	t.begin = sync.OnceFunc(func() { t.began, t.cpuBefore = time.Now(), cpuTime() })
	return t
}

// handle is the no-op handler of every consumer.
func (t *tally) handle() { t.begin() }

// handleInOrder is the handler on a FIFO topic. Only the latest job of a group may come again.
func (t *tally) handleInOrder(group string, number int) {
	t.begin()
	t.mu.Lock()
	defer t.mu.Unlock()
	if number != t.next[group] && number != t.next[group]-1 {
		t.misordered++
	}
	t.next[group] = number + 1
}

// acknowledged takes an acknowledgement that the broker has accepted.
func (t *tally) acknowledged(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.acked) == t.want {
		return
	}
	t.acked[id] = struct{}{}
	if len(t.acked) == t.want {
		t.begin() // this orders the reads below after the start
		t.result <- drained{
			jobsPerSecond: float64(t.want) / time.Since(t.began).Seconds(),
			cpuPerJob:     (cpuTime() - t.cpuBefore) / time.Duration(t.want),
			misordered:    t.misordered,
		}
	}
}

// fail ends the round.
func (t *tally) fail(err error) {
	select {
	case t.failed <- err:
	default:
	}
}

func (t *tally) wait(ctx context.Context) (drained, error) {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	select {
	case result := <-t.result:
		return result, nil
	case err := <-t.failed:
		return drained{}, err
	case <-ctx.Done():
		t.mu.Lock()
		defer t.mu.Unlock()
		return drained{}, fmt.Errorf("only %d of %d messages were acknowledged: %w", len(t.acked), t.want, ctx.Err())
	}
}
