package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/remoting"
)

// routeLife is how long a new queue or master may go unnoticed.
const routeLife = 5 * time.Second

// Log returns a topic for reading by offset. It connects when it is first used.
func (c *Client) Log(topic string) broker.Log { return &topicLog{client: c, topic: topic} }

type topicLog struct {
	client *Client
	topic  string
	route  masters
	routed time.Time
}

func (l *topicLog) Close() error {
	l.route.close()
	l.route = nil
	return nil
}

// connect keeps the connections while they are in steady use. A broker hangs up on idle ones.
func (l *topicLog) connect(ctx context.Context) (err error) {
	if l.route != nil && time.Since(l.routed) < routeLife {
		return nil
	}
	l.route.close()
	l.route, err = l.client.route(ctx, l.topic)
	l.routed = time.Now()
	switch {
	case !errors.Is(err, ErrNoTopic):
		return err
	case strings.HasPrefix(l.topic, broker.DeadLetterTopic("")):
		return nil // The first dead letter creates it.
	default:
		return refused("%w", err)
	}
}

// use runs calls on the topic's masters. After a failure the next use connects anew.
func (l *topicLog) use(ctx context.Context, calls func() error) error {
	err := l.connect(ctx)
	if err == nil {
		err = calls()
	}
	if err != nil {
		_ = l.Close() // It cannot fail.
	}
	return err
}

func (l *topicLog) queue(name broker.Queue, group string) (*queue, error) {
	for _, m := range l.route {
		if m.name == name.Source && name.ID < m.queues {
			return &queue{master: m, topic: l.topic, group: group, id: name.ID}, nil
		}
	}
	return nil, fmt.Errorf("queue %s of topic %q cannot be read now; its broker may be down", name, l.topic)
}

func (q *queue) name() broker.Queue { return broker.Queue{Source: q.master.name, ID: q.id} }

func (l *topicLog) Locate(ctx context.Context, start config.Start) (broker.Offsets, error) {
	offsets := broker.Offsets{}
	return offsets, l.use(ctx, func() (err error) {
		for _, m := range l.route {
			for id := range m.queues {
				q := queue{master: m, topic: l.topic, id: id}
				if offsets[q.name()], err = q.locate(ctx, start); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (q *queue) locate(ctx context.Context, start config.Start) (int64, error) {
	if start == config.Earliest {
		return q.askOffset(ctx, remoting.MinOffset, nil, needsGet)
	}
	return q.offsetAt(ctx, start)
}

func (l *topicLog) Committed(ctx context.Context, group string) (broker.Offsets, error) {
	offsets := broker.Offsets{}
	return offsets, l.use(ctx, func() error {
		queues, err := queuesOf(ctx, l.route, config.Lane{Topic: l.topic, Group: group})
		if err == nil {
			_, err = l.findGroup(ctx, queues, group, "`mqadmin updateSubGroup -n NAMESERVER -c CLUSTER -g "+group+"`")
		}
		if err != nil {
			return err
		}
		for _, q := range queues {
			if q.placed {
				offsets[q.name()] = q.offset
			}
		}
		return l.refuseShared(ctx, group)
	})
}

// findGroup is needed since a broker answers for the offsets of a group that it lacks.
func (l *topicLog) findGroup(ctx context.Context, queues []queue, name, creator string) (fifo bool, err error) {
	for _, m := range l.route {
		// Asking for one group may create it, so that is for one that has offsets. The
		// list needs Get on all groups; without it, a later call finds the group missing.
		var group remoting.Group
		if slices.ContainsFunc(queues, func(q queue) bool { return q.master == m && q.placed }) {
			err = m.read(ctx, remoting.Request{Code: remoting.GetGroup, Fields: remoting.Fields{"group": name}}, needsGet, &group)
		} else if groups, listErr := m.groups(ctx, needsGet); !errors.Is(listErr, remoting.NoPermission) {
			if group, err = groups[name], listErr; err == nil && group.Name == "" {
				err = refused("group %q does not exist on %s; create it with %s", name, m.name, creator)
			}
		}
		if err != nil {
			return false, err
		}
		fifo = fifo || group.FIFO
	}
	return fifo, nil
}

func (l *topicLog) refuseShared(ctx context.Context, group string) error {
	const fix = "a reader's commits would make it skip or repeat messages, so give the reader a group of its own"
	ids, err := l.route.consumers(ctx, group)
	if err != nil {
		return err
	}
	if len(ids) > 0 {
		return refused("group %q has a consumer, %s; %s", group, ids[0], fix)
	}
	// Brokers do not know the clients of a proxy in cluster mode. But for some minutes they
	// remember a filter on the group's retry topic, which only receiving by lease leaves.
	for _, m := range l.route {
		for _, separator := range []string{"_", "+"} {
			var answer struct {
				Filter *struct{} `json:"subscriptionData"`
			}
			request := remoting.Request{Code: remoting.GetFilter, Fields: remoting.Fields{"group": group, "topic": "%RETRY%" + group + separator + l.topic}}
			// No one should need a permission on the retry topic only for this.
			if err := m.read(ctx, request, needsGet, &answer); err != nil && !errors.Is(err, remoting.NoPermission) {
				return err
			}
			if answer.Filter != nil {
				return refused("group %q has had a consumer in the last minutes; %s", group, fix)
			}
		}
	}
	return nil
}

func (l *topicLog) Commit(ctx context.Context, group string, offsets broker.Offsets) error {
	return l.use(ctx, func() error {
		for name, offset := range offsets {
			q, err := l.queue(name, group)
			if err == nil {
				err = q.commit(ctx, offset)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (q *queue) commit(ctx context.Context, offset int64) error {
	fields := remoting.Fields{"consumerGroup": q.group, "commitOffset": strconv.FormatInt(offset, 10)}
	_, err := q.master.call(ctx, q.request(remoting.UpdateOffset, fields), needsSub)
	return err
}
