package rocketmq

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	v2 "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"
)

const masterID = 0

// route is the list of brokers that hold a topic. One Receive covers all the
// queues of one broker, so queues play no part.
type route struct {
	names atomic.Pointer[[]string]
}

func (r *route) sources() []string { return slices.Clone(*r.names.Load()) }

func (r *route) refresh(ctx context.Context, b *Broker, through *proxy, clientID, topic string) error {
	ctx, cancel := b.prepare(ctx, clientID, callTimeout)
	defer cancel()
	answer, err := through.QueryRoute(ctx, &v2.QueryRouteRequest{Topic: b.resource(topic), Endpoints: through.accessPoint})
	if err := check(answer.GetStatus(), err); err != nil {
		return err
	}
	var names []string
	for _, queue := range answer.GetMessageQueues() {
		readable := queue.GetPermission() == v2.Permission_READ || queue.GetPermission() == v2.Permission_READ_WRITE
		if readable && queue.GetBroker().GetId() == masterID {
			names = append(names, queue.GetBroker().GetName())
		}
	}
	if len(names) == 0 {
		return fmt.Errorf("no master broker offers topic %q for reading; if they are all up, allow it with `mqadmin updateTopicPerm -p 6`", topic)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	r.names.Store(&names)
	return nil
}
