package brokertest

import (
	"strconv"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
)

// startIn is start for a topic and a first group that keep an order.
func (s *scene) startIn(order config.Order, moreTopics ...string) broker.Consumer {
	s.Helper()
	s.order = order
	if s.target.SetupOrder == nil {
		s.start(moreTopics...)
	} else {
		s.target.SetupOrder(s.T, order, s.topic, s.group)
		s.connect, s.settings = s.target.Setup(s.T, moreTopics, []string{s.otherGroup})
		s.open()
	}
	return s.consumer()
}

func fifoBacklog(s *scene) {
	const groups, each = 3, 8
	consumer := s.startIn(config.OrderFIFO)
	sent, received := map[string][]string{}, map[string][]string{}
	for i := range groups * each {
		group := "group-" + strconv.Itoa(i%groups)
		sent[group] = append(sent[group], s.send(broker.Message{Group: group}))
	}
	in := s.listen(consumer, 5)
	bySequence := map[string]string{}
	for count := 0; count < groups*each; {
		deliveries := in.batch().Deliveries
		for _, delivery := range deliveries {
			assert.Equal(s, 1, delivery.Attempt)
			received[delivery.Group] = append(received[delivery.Group], delivery.ID)
			bySequence[delivery.Sequence] = delivery.Group
			s.ack(consumer, s.renew(consumer, s.renew(consumer, delivery.Receipt, time.Minute), broker.MinLease))
		}
		count += len(deliveries)
	}
	assert.Equal(s, sent, received)
	assert.Len(s, bySequence, groups)
	in.expectNothing(broker.MinLease + lateness)
}

func fifoAckWakesPoll(s *scene) {
	consumer := s.startIn(config.OrderFIFO)
	in := s.listen(consumer, broker.MaxBatch)
	s.send(broker.Message{Group: "g"})
	held := in.take(1)[0]
	for range 3 {
		id := s.send(broker.Message{Group: "g"})
		in.watch(time.Second/2, nil)
		s.ack(consumer, s.renew(consumer, held.Receipt, time.Minute))
		acked := time.Now()
		held = in.take(1)[0]
		assert.Equal(s, id, held.ID)
		assert.Less(s, time.Since(acked), promptly)
	}
}

func fifoLeaseOutlivesClient(s *scene) {
	consumer := s.startIn(config.OrderFIFO)
	in := s.listen(consumer, broker.MaxBatch)
	s.send(broker.Message{Group: "g"})
	receipt := s.renew(consumer, in.take(1)[0].Receipt, broker.MinLease)
	next := s.send(broker.Message{Group: "g"})
	in.stop()
	s.disconnect()

	s.open()
	consumer = s.consumer()
	receipt = s.renew(consumer, receipt, broker.MaxLease)
	in = s.listen(consumer, broker.MaxBatch)
	in.expectNothing(broker.MinLease + lateness)
	s.ack(consumer, s.renew(consumer, receipt, broker.MinLease))
	assert.Equal(s, next, in.take(1)[0].ID)
}

func fifoLapseKeepsItsPlace(s *scene) {
	consumer := s.startIn(config.OrderFIFO)
	first, second := s.send(broker.Message{Group: "g"}), s.send(broker.Message{Group: "g"})
	in := s.listen(consumer, 1)
	delivery := in.take(1)[0]
	require.Equal(s, first, delivery.ID)
	lapsed := s.lapse(consumer, delivery.Receipt)

	again := in.take(1)[0]
	require.Equal(s, first, again.ID)
	assert.Equal(s, delivery.Sequence, again.Sequence)
	assert.True(s, again.IsRedelivery())
	errs := consumer.Ack(s.Context(), []broker.Receipt{lapsed})
	require.Len(s, errs, 1)
	require.ErrorIs(s, errs[0], broker.ErrLapsed)
	s.ack(consumer, again.Receipt)
	assert.Equal(s, second, in.take(1)[0].ID)
}

func fifoDeadLetter(s *scene) {
	deadLetters := broker.DeadLetterTopic(s.group)
	consumer := s.startIn(config.OrderFIFO, deadLetters)
	var ids []string
	for range 4 {
		ids = append(ids, s.send(broker.Message{Group: "g"}))
	}
	in := s.listen(consumer, 1)
	s.ack(consumer, in.take(1)[0].Receipt)
	// RocketMQ acknowledges a dead letter by itself, but only while its first lease lasts.
	for _, wait := range []time.Duration{0, broker.MinLease + time.Second} {
		receipt := s.renew(consumer, in.take(1)[0].Receipt, time.Minute)
		in.watch(wait, nil)
		require.NoError(s, consumer.DeadLetter(s.Context(), receipt))
		s.ack(consumer, receipt)
	}
	assert.Equal(s, ids[3], in.take(1)[0].ID)
	reader := s.subscribe(broker.Subscription{Topic: deadLetters, Group: s.otherGroup})[0]
	assert.ElementsMatch(s, ids[1:3], idsOf(s.listen(reader, broker.MaxBatch).take(2)))
}

func highestPriorityFirst(s *scene) {
	consumer := s.startIn(config.OrderPriority)
	sent := map[string]int{}
	for i := range 4 * PriorityLevels {
		priority := i * 3 % PriorityLevels
		sent[s.send(broker.Message{Priority: &priority, Body: []byte{byte(i)}})] = priority
	}
	// A broker indexes a message after it has answered the send, and this reader sees when.
	s.listen(s.subscribe(broker.Subscription{Topic: s.topic, Group: s.otherGroup})[0], broker.MaxBatch).take(len(sent))

	var left broker.Delivery
	for _, source := range consumer.Sources() {
		// Each source keeps an order of its own.
		var last *broker.Delivery
		for len(sent) > 0 {
			batch, err := consumer.Receive(s.Context(), source, 3)
			require.NoError(s, err)
			if len(batch.Deliveries) == 0 {
				break
			}
			for _, delivery := range batch.Deliveries {
				require.Equal(s, new(sent[delivery.ID]), delivery.Priority)
				assert.Empty(s, delivery.Sequence)
				if last != nil && *last.Priority == *delivery.Priority {
					assert.Less(s, last.Body[0], delivery.Body[0], "equals go in the order of sending")
				} else if last != nil {
					assert.Greater(s, *last.Priority, *delivery.Priority)
				}
				delete(sent, delivery.ID)
				if delivery.Receipt = s.renew(consumer, delivery.Receipt, time.Minute); left.ID == "" {
					left = delivery
				} else {
					s.ack(consumer, delivery.Receipt)
				}
				last = &delivery
			}
		}
	}
	require.Empty(s, sent)
	s.lapse(consumer, left.Receipt)
	again := s.listen(consumer, broker.MaxBatch).take(1)[0]
	assert.Equal(s, left.ID, again.ID)
	assert.Equal(s, left.Priority, again.Priority)
}
