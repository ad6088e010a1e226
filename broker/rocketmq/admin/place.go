package admin

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/remoting"
)

// Place gives an offset to each queue in which the lane's group has none, by the
// lane's Start, and returns how many those were. It may be repeated after a
// failure, and run by several engines.
func (c *Client) Place(ctx context.Context, lane config.Lane) (placed int, err error) {
	route, err := c.route(ctx, lane.Topic)
	if err != nil {
		return 0, err
	}
	defer route.close()
	queues, err := queuesOf(ctx, route, lane)
	if err != nil {
		return 0, err
	}
	// Queue 0 of each broker comes last, which startIn relies on.
	slices.SortStableFunc(queues, func(a, b queue) int { return cmp.Compare(b.id, a.id) })
	for _, q := range queues {
		if q.placed {
			continue
		}
		offset, err := q.offsetAt(ctx, startIn(q, queues, lane.Start))
		// RocketMQ cannot set an offset only if there is none, so look again at the last moment.
		if err == nil {
			err = q.refresh(ctx)
		}
		if err == nil && !q.placed {
			if err = q.commit(ctx, offset); err == nil {
				placed++
			}
		}
		if err != nil {
			return placed, err
		}
	}
	return placed, nil
}

// startIn tells a queue that was added after the group began, all of whose
// messages are wanted, from one that an unfinished Place has not reached. Only
// "latest" means something else in the two. Where the offsets allow both
// readings, it takes the one that skips nothing.
func startIn(q queue, all []queue, start config.Start) config.Start {
	begun := slices.ContainsFunc(all, func(other queue) bool { return other.placed && other.id == 0 })
	lastOfBroker := q.id == 0 && slices.ContainsFunc(all, func(other queue) bool { return other.placed && other.master == q.master })
	if start == config.Latest && begun && !lastOfBroker {
		return config.Earliest
	}
	return start
}

func (q *queue) offsetAt(ctx context.Context, start config.Start) (int64, error) {
	switch at, timed := start.Time(); {
	case timed && at.After(time.Now()):
		return 0, refused("group %q cannot start at %s, which is in the future; set the lane's start to a past time, or to latest", q.group, start)
	case timed:
		return q.askOffset(ctx, remoting.SearchOffset, remoting.Fields{"timestamp": strconv.FormatInt(max(at.UnixMilli(), 0), 10)}, needsGet)
	case start == config.Latest:
		return q.askOffset(ctx, remoting.MaxOffset, nil, needsGet)
	case start == config.Earliest, start == "":
		// The broker moves it up to the oldest message. Asking for that would need a further permission.
		return 0, nil
	default:
		return 0, refused("%q is not a start; use earliest, latest or a time", start)
	}
}
