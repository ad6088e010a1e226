//go:build rocketmq

package e2e

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// journal is a growing list that a test can wait on. Its zero value is empty.
type journal[T any] struct {
	mu      sync.Mutex
	entries []T
	grown   chan struct{}
}

func (j *journal[T]) add(entry T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, entry)
	if j.grown != nil {
		close(j.grown)
		j.grown = nil
	}
}

func (j *journal[T]) all() []T {
	entries, _ := j.watch()
	return entries
}

func (j *journal[T]) matching(match func(T) bool) []T {
	return slices.DeleteFunc(j.all(), func(entry T) bool { return !match(entry) })
}

// await returns the first count entries that match, once there are that many.
func (j *journal[T]) await(t *testing.T, what string, count int, match func(T) bool) []T {
	t.Helper()
	timeout := time.After(patience)
	for {
		_, grown := j.watch()
		found := j.matching(match)
		if len(found) >= count {
			return found[:count]
		}
		select {
		case <-grown:
		case <-timeout:
			require.FailNow(t, "waited in vain for "+what, "saw %d of %d", len(found), count)
		}
	}
}

func (j *journal[T]) watch() (entries []T, grown <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.grown == nil {
		j.grown = make(chan struct{})
	}
	return slices.Clone(j.entries), j.grown
}
