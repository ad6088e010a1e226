package main

import (
	"context"
	"sync"
)

// keepWorking has that many goroutines each take a step over and over. An error ends the round.
func keepWorking(ctx context.Context, goroutines int, count *tally, step func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for range goroutines {
		running.Go(func() {
			for ctx.Err() == nil {
				if err := step(ctx); err != nil {
					count.fail(err)
					return
				}
			}
		})
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// atOnce gives each item a goroutine, and waits for them.
func atOnce[T any](items []T, do func(T)) {
	var running sync.WaitGroup
	for _, item := range items {
		running.Go(func() { do(item) })
	}
	running.Wait()
}
