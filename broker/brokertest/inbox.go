package brokertest

import (
	"context"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
)

const (
	// lateness is how long after a lease's end RocketMQ may take to redeliver.
	lateness = 6 * time.Second
	// promptly bounds what takes milliseconds on an idle machine. It is below
	// the shortest long poll, so that the end of a poll cannot pass for it.
	promptly = 3 * time.Second
	// patience bounds the wait for something that must happen.
	patience = time.Minute
)

// inbox keeps a poll open on every source of a consumer. Polls run until the
// case ends, because a cancelled one can take a message that nobody then sees.
type inbox struct {
	scene    *scene
	consumer broker.Consumer
	batches  chan broker.Batch
	unread   []broker.Delivery
	stop     func()
}

func (s *scene) listen(consumer broker.Consumer, limit int) *inbox {
	ctx, cancel := context.WithCancel(s.Context())
	var polls sync.WaitGroup
	in := &inbox{scene: s, consumer: consumer, batches: make(chan broker.Batch, 1024)}
	in.stop = func() { cancel(); polls.Wait() }
	s.Cleanup(in.stop)
	for _, source := range consumer.Sources() {
		polls.Go(func() { in.poll(ctx, source, limit) })
	}
	return in
}

func (in *inbox) poll(ctx context.Context, source string, limit int) {
	for {
		batch, err := in.consumer.Receive(ctx, source, limit)
		if ctx.Err() != nil || !assert.NoError(in.scene, err, "receiving from %s", source) {
			return
		}
		if len(batch.Deliveries) == 0 {
			continue
		}
		select {
		case in.batches <- batch:
		case <-ctx.Done():
			return
		}
	}
}

// batch waits for the next answer that holds messages.
func (in *inbox) batch() broker.Batch {
	in.scene.Helper()
	select {
	case batch := <-in.batches:
		return batch
	case <-time.After(patience):
		require.FailNow(in.scene, "a message did not arrive")
		return broker.Batch{}
	}
}

// take waits for the next count deliveries.
func (in *inbox) take(count int) []broker.Delivery {
	in.scene.Helper()
	for len(in.unread) < count {
		in.unread = append(in.unread, in.batch().Deliveries...)
	}
	taken := in.unread[:count:count]
	in.unread = in.unread[count:]
	return taken
}

// expectNothing fails if anything arrives that is due within the given time.
func (in *inbox) expectNothing(within time.Duration) {
	in.scene.Helper()
	require.Empty(in.scene, idsOf(in.unread), "unexpected deliveries")
	in.watch(within, nil)
	// Up to RocketMQ 5.3.3 a redelivery does not wake a poll that is waiting.
	fresh := in.scene.listen(in.consumer, broker.MaxBatch)
	in.watch(promptly, fresh.batches)
}

func (in *inbox) watch(duration time.Duration, other <-chan broker.Batch) {
	in.scene.Helper()
	var batch broker.Batch
	select {
	case batch = <-in.batches:
	case batch = <-other:
	case <-time.After(duration):
	}
	require.Empty(in.scene, idsOf(batch.Deliveries), "unexpected deliveries")
}
