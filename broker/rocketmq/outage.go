package rocketmq

import (
	"context"
	"math"
	"sync/atomic"
	"time"
)

// A proxy in cluster mode that has lost its brokers says that topics, groups
// and users do not exist. This file tells that apart from a real mistake.
const (
	// staleFor is how long the proxy may go on saying so once the brokers are
	// back: two caches of 20 s, one filled from the other.
	staleFor = 45 * time.Second
	// builtInGroup exists on every broker.
	builtInGroup = "SELF_TEST_C_GROUP"
	// builtInTopic is created by every proxy in cluster mode.
	builtInTopic = "DefaultHeartBeatSyncerTopic"
)

// outage remembers that the brokers were away.
type outage struct {
	// doubtUntil is in Unix nanoseconds, or ongoing.
	doubtUntil atomic.Int64
}

const ongoing = math.MaxInt64

func (o *outage) begin() { o.doubtUntil.Store(ongoing) }

// end is called whenever a broker has answered.
func (o *outage) end() {
	if o.doubtUntil.Load() == ongoing {
		o.doubtUntil.CompareAndSwap(ongoing, time.Now().Add(staleFor).UnixNano())
	}
}

func (o *outage) castsDoubt() bool { return time.Now().UnixNano() < o.doubtUntil.Load() }

// mayBeOutage reports whether what looks like a mistake may pass by itself.
func (b *Broker) mayBeOutage(ctx context.Context, kind fault, about subject) bool {
	switch kind {
	case topicUnknown:
		return b.lookForBroker(ctx, about.topic) || b.outage.castsDoubt()
	case groupUnknown, topicUntyped:
		b.lookForBroker(ctx, about.topic)
		return b.outage.castsDoubt()
	case keyRejected, permissionDenied:
		return b.outage.castsDoubt()
	default:
		return false
	}
}

// lookForBroker makes dry runs with names that always exist, and records in
// b.outage whether a broker answered. It reports whether one has the topic.
// A user without rights to those names learns nothing here.
func (b *Broker) lookForBroker(ctx context.Context, topic string) (hasTopic bool) {
	witness, err := b.register(ctx, newClientID(), builtInGroup, nil)
	if err != nil {
		if faultOf(err) == groupUnknown {
			b.outage.begin()
		}
		return false
	}
	defer witness.close()
	answer := b.dryRun(ctx, witness, topic, anySource)
	hasTopic = faultOf(answer) == badFilter
	if faultOf(answer) == topicUnknown {
		answer = b.dryRun(ctx, witness, builtInTopic, anySource)
	}
	switch faultOf(answer) {
	case badFilter, topicMissing:
		b.outage.end()
	case topicUnknown, brokerAway:
		b.outage.begin()
	default:
	}
	return hasTopic
}
