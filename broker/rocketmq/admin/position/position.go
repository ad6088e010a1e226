// Package position is what an engine needs from package admin. It stands apart
// so that a program links the classic protocol only if it asks for it.
package position

import (
	"context"
	"time"

	"github.com/gantry/gantry/config"
)

// Opener makes a [Keeper], and opens no connection. admin.Open is one.
type Opener func(config.Broker) (Keeper, error)

// Keeper sets and reads where a lane's group stands in its topic. An error that
// is broker.ErrRefused needs a person.
type Keeper interface {
	// Ping returns nil once a name server has answered.
	Ping(ctx context.Context) error
	// Place gives an offset to each queue in which the group has none, and
	// returns how many those were.
	Place(ctx context.Context, lane config.Lane) (queues int, err error)
	// Backlog measures what the group has yet to receive.
	Backlog(ctx context.Context, lane config.Lane) (Backlog, error)
}

// Backlog is what a group has yet to receive. It includes messages that its
// filter will skip, and not those that are leased or have come back.
type Backlog struct {
	Messages int64
	// Oldest is when the first of them was stored, or zero.
	Oldest time.Time
	// Queues counts the topic's queues, and Unplaced those in which the group has
	// no offset. They are measured from where Place would put it.
	Queues, Unplaced int
}
