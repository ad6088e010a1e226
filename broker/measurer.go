package broker

import (
	"context"
	"time"
)

// Measurer is a [Consumer] that can count what it has yet to receive.
type Measurer interface {
	// Backlog also returns when the oldest of them was stored, or the zero time.
	Backlog(ctx context.Context) (messages int64, oldest time.Time, err error)
}
