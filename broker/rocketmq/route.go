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
	names      atomic.Pointer[[]string]
	isPriority atomic.Bool
}

func (r *route) sources() []string { return slices.Clone(*r.names.Load()) }

func (r *route) refresh(ctx context.Context, b *Broker, through *proxy, clientID, topic string) error {
	queues, err := b.queryRoute(ctx, through, clientID, topic)
	if err != nil {
		return err
	}
	var names []string
	for _, queue := range queues {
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
	r.isPriority.Store(kindOf(queues) == v2.MessageType_PRIORITY)
	return nil
}

func (b *Broker) queryRoute(ctx context.Context, through *proxy, clientID, topic string) ([]*v2.MessageQueue, error) {
	ctx, cancel := b.prepare(ctx, clientID, callTimeout)
	defer cancel()
	answer, err := through.QueryRoute(ctx, &v2.QueryRouteRequest{Topic: b.resource(topic), Endpoints: through.accessPoint})
	return answer.GetMessageQueues(), check(answer.GetStatus(), err)
}

// kindOf is the topic's type. The proxy gives all queues the same, and a MIXED topic several.
func kindOf(queues []*v2.MessageQueue) v2.MessageType {
	if len(queues) == 0 || len(queues[0].GetAcceptMessageTypes()) == 0 {
		return v2.MessageType_MESSAGE_TYPE_UNSPECIFIED
	}
	return queues[0].GetAcceptMessageTypes()[0]
}
