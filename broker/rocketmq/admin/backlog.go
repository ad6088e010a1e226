package admin

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gantry/gantry/broker/rocketmq/admin/position"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/remoting"
)

// Backlog measures what the lane's group has yet to receive. It changes nothing.
func (c *Client) Backlog(ctx context.Context, lane config.Lane) (position.Backlog, error) {
	route, err := c.route(ctx, lane.Topic)
	if err != nil {
		return position.Backlog{}, err
	}
	defer route.close()
	queues, err := queuesOf(ctx, route, lane)
	if err != nil {
		return position.Backlog{}, err
	}
	backlog, times := position.Backlog{Queues: len(queues)}, queueTimes{}
	for _, q := range queues {
		if !q.placed {
			backlog.Unplaced++
			if q.offset, err = q.offsetAt(ctx, startIn(q, queues, lane.Start)); err != nil {
				return position.Backlog{}, err
			}
		}
		messages, oldest, err := q.waiting(ctx, lane.Start, times)
		if err != nil {
			return position.Backlog{}, err
		}
		backlog.Messages += messages
		if !oldest.IsZero() && (backlog.Oldest.IsZero() || oldest.Before(backlog.Oldest)) {
			backlog.Oldest = oldest
		}
	}
	return backlog, nil
}

func (q *queue) waiting(ctx context.Context, start config.Start, times queueTimes) (messages int64, oldest time.Time, err error) {
	end, err := q.askOffset(ctx, remoting.MaxOffset, nil, needsGet)
	if err != nil || end <= q.offset {
		return 0, oldest, err
	}
	first, err := q.askOffset(ctx, remoting.MinOffset, nil, needsGet)
	if err != nil || end <= first {
		return 0, oldest, err
	}
	span, err := times.of(ctx, q)
	switch {
	case q.offset <= first && span.First > 0:
		oldest = time.UnixMilli(span.First)
	case !q.placed:
		oldest, _ = start.Time()
	// For a message that has just been deleted, the wait is counted from 1970.
	case span.Waited > 0 && span.Waited < time.Now().UnixMilli()/2:
		oldest = time.Now().Add(-time.Duration(span.Waited) * time.Millisecond)
	}
	return end - max(q.offset, first), oldest, err
}

// timeSpan holds a queue's times, in milliseconds.
type timeSpan struct {
	Queue struct {
		ID int `json:"queueId"`
	} `json:"messageQueue"`
	// First is when the queue's first message was stored.
	First int64 `json:"minTimeStamp"`
	// Waited is the age of the message at the group's offset.
	Waited int64 `json:"delayTime"`
}

// queueTimes asks each broker once for all its queues.
type queueTimes map[*master][]timeSpan

func (t queueTimes) of(ctx context.Context, q *queue) (timeSpan, error) {
	if _, asked := t[q.master]; !asked {
		var answer struct {
			Spans []timeSpan `json:"consumeTimeSpanSet"`
		}
		request := remoting.Request{Code: remoting.QueryTimes, Fields: remoting.Fields{"topic": q.topic, "group": q.group}}
		if err := q.master.read(ctx, request, needsGet, &answer); err != nil {
			return timeSpan{}, err
		}
		t[q.master] = answer.Spans
	}
	for _, span := range t[q.master] {
		if span.Queue.ID == q.id {
			return span, nil
		}
	}
	return timeSpan{}, nil
}

// Consumers lists the client ids in the lane's group, as far as the brokers know
// them. A proxy in cluster mode does not tell them of its clients.
func (c *Client) Consumers(ctx context.Context, lane config.Lane) (ids []string, err error) {
	route, err := c.route(ctx, lane.Topic)
	if err != nil {
		return nil, err
	}
	defer route.close()
	return route.consumers(ctx, lane.Group)
}

func (all masters) consumers(ctx context.Context, group string) (ids []string, err error) {
	for _, m := range all {
		var answer struct {
			Connections []struct {
				ID string `json:"clientId"`
			} `json:"connectionSet"`
		}
		request := remoting.Request{Code: remoting.ListConsumers, Fields: remoting.Fields{"consumerGroup": group}}
		if err := m.read(ctx, request, needsGet, &answer); err != nil && !errors.Is(err, remoting.NoConsumer) {
			return nil, err
		}
		for _, connection := range answer.Connections {
			ids = append(ids, connection.ID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}
