package pull

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/internal/filter"
	"github.com/gantry/gantry/config"
)

// A follower that finds nothing looks again after a pause that doubles between these.
const (
	shortestPause = 10 * time.Millisecond
	longestPause  = 250 * time.Millisecond
)

// Reader reads one topic. It is for one goroutine; its methods may be called inside a loop over All.
type Reader struct {
	options Options
	selects filter.Filter
	log     broker.Log
	cursors map[broker.Queue]*cursor
}

// cursor is the reader's place in one queue.
type cursor struct {
	// unread has been fetched, and next is where fetching goes on.
	unread []broker.Entry
	next   int64
}

func (c *cursor) offset() int64 {
	if len(c.unread) > 0 {
		return c.unread[0].Offset
	}
	return c.next
}

// All yields the messages from the reader's place on: each queue in order, and the queues merged
// by the time of storing. Without Follow it stops where the topic ended when the loop began.
// An error, also that of ctx, ends the loop. Another loop goes on from the same place.
func (r *Reader) All(ctx context.Context) iter.Seq2[broker.Entry, error] {
	return func(yield func(broker.Entry, error) bool) {
		for pause := shortestPause; ; pause = min(2*pause, longestPause) {
			for entry, err := range r.toEnd(ctx) {
				if !yield(entry, err) || err != nil {
					return
				}
				pause = shortestPause
			}
			if !r.options.Follow {
				return
			}
			select {
			case <-time.After(pause):
			case <-ctx.Done():
				yield(broker.Entry{}, ctx.Err())
				return
			}
		}
	}
}

// toEnd reads up to the present end, so that a busy queue cannot keep the others unread.
func (r *Reader) toEnd(ctx context.Context) iter.Seq2[broker.Entry, error] {
	return func(yield func(broker.Entry, error) bool) {
		ends, err := r.log.Locate(ctx, config.Latest)
		for queues := ends.Queues(); err == nil; {
			var oldest *cursor
			if oldest, err = r.oldest(ctx, queues, ends); oldest == nil {
				break
			}
			entry := oldest.unread[0]
			oldest.unread[0], oldest.unread = broker.Entry{}, oldest.unread[1:]
			if !yield(entry, nil) {
				return
			}
		}
		if err != nil {
			yield(broker.Entry{}, err)
		}
	}
}

// oldest returns the cursor whose message comes next, or nil at the end.
func (r *Reader) oldest(ctx context.Context, queues []broker.Queue, ends broker.Offsets) (oldest *cursor, _ error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for _, queue := range queues {
		if r.cursors[queue] == nil {
			r.cursors[queue] = &cursor{} // All that is in a new queue is new to the reader.
		}
		c := r.cursors[queue]
		for len(c.unread) == 0 && c.next < ends[queue] {
			page, err := r.log.Fetch(ctx, broker.Fetch{Queue: queue, Offset: c.next, Group: r.options.Group, Tag: r.options.Filter.Tag})
			if err != nil {
				return nil, err
			}
			if page.Next == c.next {
				break
			}
			// RocketMQ compares only the hashes of tags, and by default applies no SQL to a pull.
			c.unread, c.next = slices.DeleteFunc(page.Entries, func(e broker.Entry) bool { return !r.selects(e.Message) }), page.Next
		}
		if len(c.unread) > 0 && c.offset() < ends[queue] && (oldest == nil || c.unread[0].Stored.Before(oldest.unread[0].Stored)) {
			oldest = c
		}
	}
	return oldest, nil
}

// Seek moves the reader. Queues that the place leaves out stay where they are. It commits nothing.
func (r *Reader) Seek(ctx context.Context, to Place) error {
	offsets, err := locate(ctx, r.log, to)
	if err != nil {
		return err
	}
	for queue, offset := range offsets {
		r.cursors[queue] = &cursor{next: offset}
	}
	return nil
}

// Offsets returns the reader's place, which is past every message that All has yielded.
func (r *Reader) Offsets() broker.Offsets {
	offsets := broker.Offsets{}
	for queue, c := range r.cursors {
		offsets[queue] = c.offset()
	}
	return offsets
}

// Commit stores [Reader.Offsets] for the group's next reader. Call it once the messages
// so far are dealt with, the one that the loop has in hand included.
func (r *Reader) Commit(ctx context.Context) error {
	if r.options.Group == "" {
		return refused("a reader without a group cannot commit; set Options.Group")
	}
	return r.log.Commit(ctx, r.options.Group, r.Offsets())
}

// Close ends the reader's connections. It commits nothing.
func (r *Reader) Close() error { return r.log.Close() }
