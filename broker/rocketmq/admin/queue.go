package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/remoting"
)

const (
	needsSub = "Sub on the topic and the group"
	needsGet = "Get on the topic and the group"
)

// queue is one queue of a lane's topic, and the group's offset in it.
type queue struct {
	master       *master
	topic, group string
	id           int
	placed       bool
	offset       int64
}

// queuesOf reads the group's offset in every queue.
func queuesOf(ctx context.Context, route masters, lane config.Lane) (queues []queue, err error) {
	for _, m := range route {
		for id := range m.queues {
			q := queue{master: m, topic: lane.Topic, group: lane.Group, id: id}
			if err := q.refresh(ctx); err != nil {
				return nil, err
			}
			queues = append(queues, q)
		}
	}
	return queues, nil
}

func (q *queue) refresh(ctx context.Context) (err error) {
	// By default the broker answers 0 for a young queue in which the group has no offset.
	q.offset, err = q.askOffset(ctx, remoting.QueryOffset, remoting.Fields{"consumerGroup": q.group, "setZeroIfNotFound": "false"}, needsSub)
	if q.placed = err == nil; errors.Is(err, remoting.NoOffset) {
		return nil
	}
	return err
}

func (q *queue) request(code remoting.Code, more remoting.Fields) remoting.Request {
	fields := remoting.Fields{"topic": q.topic, "queueId": strconv.Itoa(q.id)}
	maps.Copy(fields, more)
	return remoting.Request{Code: code, Fields: fields}
}

func (q *queue) askOffset(ctx context.Context, code remoting.Code, more remoting.Fields, permission string) (int64, error) {
	answer, err := q.master.call(ctx, q.request(code, more), permission)
	if err != nil {
		return 0, err
	}
	offset, err := strconv.ParseInt(answer.Fields["offset"], 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s gave no offset: %w", q.master.name, remoting.ErrGarbled)
	}
	return max(offset, 0), nil
}
