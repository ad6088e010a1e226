// Package broker defines what the engine needs from a message broker.
// Packages rocketmq and embedded implement it, and both pass brokertest.
package broker

import (
	"context"
	"time"

	"github.com/gantry/gantry/config"
)

// Limits that every broker keeps to. They are RocketMQ's defaults.
const (
	// MaxBatch is the most messages that one Receive returns.
	MaxBatch = 32
	// MinLease is the shortest lease that Receive gives.
	MinLease = 10 * time.Second
	// MaxLease is the longest lease that one Renew gives.
	MaxLease = 12 * time.Hour
	// MaxSendSize is the largest body that Send takes, in bytes.
	MaxSendSize = 4 << 20
)

// Broker is a connection to a message broker. All methods of a Broker and of
// its consumers may be called from many goroutines at once.
type Broker interface {
	// Subscribe checks that the topics and groups can be used, and returns one
	// consumer per subscription, in order. It consumes nothing. An error that
	// is [ErrRefused] needs a person; after any other, call it again.
	Subscribe(ctx context.Context, subscriptions []Subscription) ([]Consumer, error)
	// Send stores the message durably and returns its id. It makes the id
	// unless the message has one, and ignores Born and Stored.
	Send(ctx context.Context, message Message) (string, error)
	// Close ends every goroutine and connection. Leases stay as they are.
	Close() error
}

// Subscription selects the messages of one lane.
type Subscription struct {
	Topic string
	Group string
	// Tag is a tag expression such as "a||b". Empty and "*" match everything.
	Tag string
	// SQL is an SQL92 condition on the properties. It excludes Tag.
	SQL string
	// Order is a wish, for a broker that has no settings of its own to say it.
	Order config.Order
}

// Consumer receives and settles the messages of one subscription.
//
// Make one call at a time for a receipt, and keep only the newest: RocketMQ
// answers OK to an older one, and then delivers the message again.
type Consumer interface {
	// Sources names the servers that hold the topic, each of which needs its
	// own Receive. It answers from memory, and the answer may change.
	Sources() []string
	// MaxAttempts is the number of deliveries after which the broker
	// dead-letters a message by itself, or 0 if it never does.
	MaxAttempts() int
	// Order is the order that the broker keeps, or empty for none. With FIFO, a
	// Receive gives the messages of a sequence in order from its oldest one that is
	// not acknowledged, and none while one of that sequence is under a lease.
	Order() config.Order
	// Receive leases up to limit messages of one source for MinLease. It waits
	// for the first, and returns none and no error after some seconds. It may
	// return messages together with an error.
	Receive(ctx context.Context, source string, limit int) (Batch, error)
	// Renew makes the lease end after the given time from now, which may be 0,
	// and returns the receipt that replaces this one.
	Renew(ctx context.Context, receipt Receipt, lease time.Duration) (Receipt, error)
	// Ack removes the messages for good. It returns nil if all went well, and
	// otherwise one entry per receipt, nil for each that did.
	Ack(ctx context.Context, receipts []Receipt) []error
	// DeadLetter copies the message to [DeadLetterTopic]. Ack it afterwards.
	DeadLetter(ctx context.Context, receipt Receipt) error
}

// DeadLetterTopic names the topic that holds a group's dead letters.
func DeadLetterTopic(group string) string { return "%DLQ%" + group }

// Message is what a producer sent.
type Message struct {
	ID         string
	Topic      string
	Tag        string
	Keys       []string
	Properties map[string]string
	// Group is the message group on a FIFO topic.
	Group string
	// Priority is set on a PRIORITY topic, and only there. It is 0 or more; higher goes first.
	Priority *int
	Body     []byte
	// Born is the producer's time of sending. Stored is the broker's time of
	// writing this copy; RocketMQ writes a new copy for each redelivery.
	Born, Stored time.Time
}

// Batch is the answer to one Receive.
type Batch struct {
	Deliveries []Delivery
	// More is true when the answer may have been cut short, by the limit or by
	// one of the broker's own, so that the source may hold a backlog.
	More bool
}

// Delivery is a message under a lease.
type Delivery struct {
	Message
	Receipt Receipt
	// Attempt is the broker's count of deliveries, from 1. A duplicate can
	// carry 1 too.
	Attempt int
	// Revived is true if the broker is known to have copied the message back after
	// a lapsed lease. RocketMQ 5.5 does not count that in Attempt if it was renewed.
	Revived bool
	// Sequence is set by a FIFO consumer, and is the same for messages that must keep their
	// order: those of one message group, or those of one queue that have none.
	Sequence string
	// Damage says why the body is missing: it was corrupt, or too large.
	Damage error
}

// IsRedelivery reports whether the message is known to have been delivered
// before. Stored is then the time of its return, not of its sending.
func (d *Delivery) IsRedelivery() bool { return d.Attempt > 1 || d.Revived }

// Receipt is the proof of one lease. It is plain data that works from any
// client, also after a restart.
type Receipt struct {
	MessageID string
	// Handle is the newest receipt handle.
	Handle string
	// First is the handle that Receive gave. RocketMQ dead-letters the wrong
	// message when it is given a renewed one.
	First string
}
