package admin

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/remoting"
)

// Move looks at every queue before it changes any.
func (l *topicLog) Move(ctx context.Context, lane config.Lane, to broker.Offsets, dryRun bool) (moved broker.Moved, err error) {
	err = l.use(ctx, func() error {
		if moved, err = l.plan(ctx, lane, to); err != nil || dryRun {
			return err
		}
		ids, err := l.route.consumers(ctx, lane.Group)
		if err != nil {
			return err
		}
		if len(ids) > 0 {
			return refused("group %q has a consumer, %s; stop it first. The broker may take two minutes to forget one that was killed", lane.Group, ids[0])
		}
		for done, move := range moved.Queues {
			q, err := l.queue(move.Queue, lane.Group)
			if err == nil {
				err = q.reset(ctx, move.To)
			}
			if err != nil {
				return fmt.Errorf("%d of %d queues were moved; seek again once this is mended: %w", done, len(moved.Queues), err)
			}
		}
		return nil
	})
	return moved, err
}

func (l *topicLog) plan(ctx context.Context, lane config.Lane, to broker.Offsets) (moved broker.Moved, err error) {
	queues, err := queuesOf(ctx, l.route, lane)
	if err != nil {
		return moved, err
	}
	for _, q := range queues {
		target, named := to[q.name()]
		if !named {
			continue
		}
		if !q.placed {
			if q.offset, err = q.offsetAt(ctx, startIn(q, queues, lane.Start)); err != nil {
				return moved, err
			}
		}
		first, err := q.locate(ctx, config.Earliest)
		if err != nil {
			return moved, err
		}
		from, target := max(q.offset, first), max(target, first)
		moved.Queues = append(moved.Queues, broker.Move{Queue: q.name(), From: from, To: target, Repeated: max(from-target, 0), Skipped: max(target-from, 0)})
	}
	if len(moved.Queues) < len(to) {
		return moved, fmt.Errorf("a broker of topic %q has just gone; seek again when it is back", l.topic)
	}
	moved.FIFO, err = l.findGroup(ctx, queues, lane.Group, "`gantry setup`")
	return moved, err
}

// reset is not a commit, which the broker would overwrite from its buffer of recent
// receives, and which would leave a FIFO queue blocked by its old lease. The next
// receive after a reset clears both.
func (q *queue) reset(ctx context.Context, offset int64) error {
	_, err := q.master.call(ctx, q.request(remoting.ResetOffset, remoting.Fields{
		"group": q.group, "offset": strconv.FormatInt(offset, 10), "timestamp": "0", "isForce": "true",
	}), "Update on the topic and the group")
	if errors.Is(err, remoting.NoConsumer) {
		return refused("%s leaves a reset to the group's clients; set useServerSideResetOffset=true there, which is the default", q.master.name)
	}
	return err
}
