package admin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/rocketmq/internal/body"
	"github.com/gantry/gantry/internal/remoting"
)

const (
	// toolsGroup is built into every broker for reads that belong to no group. A pull must name one.
	toolsGroup = "TOOLS_CONSUMER"
	// A page ends with the body that takes it to pageBytes, however well its bodies were compressed.
	pageBytes = 1 << 20
	// pullWithFilter is the flag of a pull that brings its own filter, commits nothing and does not wait.
	pullWithFilter = "4"
)

func (l *topicLog) Fetch(ctx context.Context, request broker.Fetch) (page broker.Page, err error) {
	err = l.use(ctx, func() error {
		q, err := l.queue(request.Queue, cmp.Or(request.Group, toolsGroup))
		if err != nil {
			return err
		}
		answer, err := q.pull(ctx, request)
		if err != nil {
			return err
		}
		if page, err = l.page(request.Queue, answer); err != nil {
			return fmt.Errorf("queue %s at offset %d: %w", request.Queue, request.Offset, err)
		}
		return nil
	})
	return page, err
}

func (q *queue) pull(ctx context.Context, request broker.Fetch) (remoting.Answer, error) {
	pull, permission := q.request(remoting.Pull, remoting.Fields{
		"consumerGroup": q.group, "queueOffset": strconv.FormatInt(request.Offset, 10), "maxMsgNums": strconv.Itoa(broker.MaxBatch),
		"sysFlag": pullWithFilter, "expressionType": "TAG", "subscription": cmp.Or(strings.TrimSpace(request.Tag), "*"),
		"subVersion": "0", "commitOffset": "0", "suspendTimeoutMillis": "0",
	}), "Sub on the topic and on the group "+q.group
	answer, err := q.master.call(ctx, pull, permission)
	// The first pull after a reset of the group only reports it. A reader's place is its own.
	if status, ok := errors.AsType[*remoting.Error](err); ok && status.Remark == "OFFSET_RESET" {
		answer, err = q.master.call(ctx, pull, permission)
	}
	// These bring no messages, but say where to go on.
	if status, ok := errors.AsType[*remoting.Error](err); ok &&
		(status.Is(remoting.NoMessage) || status.Is(remoting.NoMatch) || status.Is(remoting.OffsetMoved)) {
		return remoting.Answer{Fields: status.Fields}, nil
	}
	return answer, err
}

func (l *topicLog) page(queue broker.Queue, answer remoting.Answer) (page broker.Page, err error) {
	if page.Next, err = strconv.ParseInt(answer.Fields["nextBeginOffset"], 10, 64); err != nil {
		return page, remoting.ErrGarbled
	}
	size := 0
	for stored, err := range answer.Messages() {
		if err != nil {
			return page, err
		}
		if size >= pageBytes {
			page.Next = stored.Offset
			break
		}
		entry := l.entry(queue, stored)
		page.Entries, size = append(page.Entries, entry), size+len(entry.Body)
	}
	return page, nil
}

// entry gives the message as a lane gets it from a proxy.
func (l *topicLog) entry(queue broker.Queue, stored remoting.Stored) broker.Entry {
	properties := stored.Properties
	entry := broker.Entry{Queue: queue, Offset: stored.Offset, Message: broker.Message{
		ID: stored.ID, Topic: l.topic, Tag: properties["TAGS"], Group: properties["__SHARDINGKEY"], Born: stored.Born, Stored: stored.Stored,
	}}
	if keys := strings.TrimRight(properties["KEYS"], " "); keys != "" {
		entry.Keys = strings.Split(keys, " ")
	}
	if priority, err := strconv.Atoi(properties["_SYS_MSG_PRIORITY_"]); err == nil {
		entry.Priority = &priority
	}
	if maps.DeleteFunc(properties, func(name, _ string) bool { return broker.IsReservedProperty(name) }); len(properties) > 0 {
		entry.Properties = properties
	}
	if stored.Intact {
		// A copy, or one entry that is kept would keep its whole answer.
		entry.Body, entry.Damage = body.Unpack(bytes.Clone(stored.Body), stored.Compressed, l.client.maxBody)
	} else {
		entry.Damage = errors.New("the body is corrupt: it does not match its CRC32 checksum")
	}
	return entry
}
