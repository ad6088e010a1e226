package embedded_test

import (
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/embedded"
)

func TestSubscribeRefuses(t *testing.T) {
	f := newFixture(t)
	for want, subscriptions := range map[string][]broker.Subscription{
		"the topic is empty":    {{Group: "g"}},
		"holds ' '":             {{Topic: topic, Group: "a b"}},
		"stray |":               {{Topic: topic, Group: "g", Tag: "a|b"}},
		"at character 6":        {{Topic: topic, Group: "g"}, {Topic: topic, Group: "h", SQL: "a = 1; DROP TABLE messages"}},
		"two different filters": {{Topic: topic, Group: "g", Tag: "a"}, {Topic: topic, Group: "g", Tag: "b"}},
	} {
		_, err := f.Subscribe(t.Context(), subscriptions)
		require.ErrorIs(t, err, broker.ErrRefused)
		require.ErrorContains(t, err, want)
	}
	assert.Zero(t, f.number(`SELECT count(*) FROM subscriptions`))
}

func TestBadArgumentsAreRefused(t *testing.T) {
	consumer := newFixture(t).subscribe("group", "")
	assert.Zero(t, consumer.MaxAttempts())
	_, err := consumer.Receive(t.Context(), "elsewhere", 1)
	require.ErrorIs(t, err, broker.ErrRefused)
	_, err = consumer.Receive(t.Context(), consumer.Sources()[0], 0)
	require.ErrorIs(t, err, broker.ErrRefused)
	for _, lease := range []time.Duration{-1, broker.MaxLease + 1} {
		_, err = consumer.Renew(t.Context(), broker.Receipt{}, lease)
		require.ErrorIs(t, err, broker.ErrRefused)
	}
}

func TestAWaitingPollWakesAtOnce(t *testing.T) {
	inBubble(t, func(f *fixture) {
		consumer := f.subscribe("group", "")
		var receipt broker.Receipt
		waitFor := func(cause func()) time.Duration {
			started := time.Now()
			time.AfterFunc(time.Second, cause)
			receipt = f.receive(consumer, 1)[0].Receipt
			return time.Since(started)
		}
		assert.Equal(f, time.Second, waitFor(func() { f.send("a") }))
		assert.Equal(f, broker.MinLease, waitFor(func() {}))
		held := receipt
		assert.Equal(f, 3*time.Second, waitFor(func() {
			_, err := consumer.Renew(f.Context(), held, 2*time.Second)
			assert.NoError(f, err)
		}))
	})
}

func TestLapsedMessagesComeBeforeTheBacklog(t *testing.T) {
	inBubble(t, func(f *fixture) {
		consumer := f.subscribe("group", "")
		f.send("a", "b", "c")
		f.receive(consumer, 1)
		time.Sleep(broker.MinLease)
		assert.Equal(f, []string{"a", "b", "c"}, f.finish(consumer))
	})
}

func TestTheLongestLeaseRunsOutInMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory, err := embedded.OpenMemory()
		require.NoError(t, err)
		defer func() { assert.NoError(t, memory.Close()) }()
		f := &fixture{TB: t, Broker: memory}
		consumer := f.subscribe("group", "")
		f.send("a")
		started := time.Now()
		_, err = consumer.Renew(t.Context(), f.receive(consumer, 1)[0].Receipt, broker.MaxLease)
		require.NoError(t, err)
		polls := 1
		for len(f.receive(consumer, 1)) == 0 {
			polls++
		}
		assert.Equal(t, broker.MaxLease, time.Since(started))
		assert.InDelta(t, 12*60*3, polls, 1)
	})
}

func TestAReceiptSettlesOnlyItsOwnDelivery(t *testing.T) {
	inBubble(t, func(f *fixture) {
		other := newFixture(f.TB)
		other.send("other")
		foreign := other.receive(other.subscribe("group", ""), 1)[0].Receipt
		consumer := f.subscribe("group", "")
		f.send("a")
		stale, current := f.receive(consumer, 1)[0].Receipt, f.receive(consumer, 1)[0].Receipt

		for _, receipt := range []broker.Receipt{stale, foreign, {Handle: "0 1 2"}, {}} {
			_, err := consumer.Renew(f.Context(), receipt, time.Hour)
			require.ErrorIs(f, err, broker.ErrLapsed)
			require.ErrorIs(f, consumer.Ack(f.Context(), []broker.Receipt{receipt})[0], broker.ErrLapsed)
		}
		require.ErrorIs(f, consumer.DeadLetter(f.Context(), foreign), broker.ErrLapsed)
		require.Nil(f, consumer.Ack(f.Context(), []broker.Receipt{current, current}))
		_, err := consumer.Renew(f.Context(), current, 0)
		require.ErrorIs(f, err, broker.ErrLapsed)
		require.ErrorIs(f, consumer.DeadLetter(f.Context(), current), broker.ErrLapsed)
		assert.Zero(f, f.kept())
	})
}

func TestDamageIsReportedAndBlocksNothing(t *testing.T) {
	f := newFixture(t)
	f.send("body", "properties", "healthy")
	f.exec(`UPDATE messages SET body = x'00' WHERE tag = 'body'`)
	f.exec(`UPDATE messages SET properties = '{' WHERE tag = 'properties'`)
	consumer := f.subscribe("group", "")
	deliveries := f.receive(consumer, 3)
	require.Len(t, deliveries, 3)
	for _, delivery := range deliveries[:2] {
		require.ErrorContains(t, delivery.Damage, delivery.Tag)
		assert.Nil(t, delivery.Body)
		require.NoError(t, consumer.DeadLetter(t.Context(), delivery.Receipt))
	}
	require.NoError(t, deliveries[2].Damage)
}

func TestCloseEndsPolls(t *testing.T) {
	inBubble(t, func(f *fixture) {
		consumer := f.subscribe("group", "")
		time.AfterFunc(time.Second, func() { assert.NoError(f, f.Close()) })
		_, err := consumer.Receive(f.Context(), consumer.Sources()[0], 1)
		require.ErrorIs(f, err, embedded.ErrClosed)
		_, err = f.Send(f.Context(), broker.Message{Topic: topic, Body: []byte("a")})
		require.ErrorIs(f, err, embedded.ErrClosed)
	})
}

func TestConcurrentPollsShareNoMessage(t *testing.T) {
	inBubble(t, func(f *fixture) {
		const workers, each = 8, 50
		consumer := f.subscribe("group", "")
		finished := make(chan string, 2*workers*each)
		var running sync.WaitGroup
		for worker := range workers {
			running.Go(func() {
				for i := range each {
					f.send(strconv.Itoa(worker*each + i))
				}
			})
			running.Go(func() {
				for bodies := f.finish(consumer); len(bodies) > 0; bodies = f.finish(consumer) {
					for _, body := range bodies {
						finished <- body
					}
				}
			})
		}
		running.Wait()
		assert.Len(f, finished, workers*each)
		assert.Zero(f, f.kept())
	})
}
