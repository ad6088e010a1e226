package brokertest

import (
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
)

func leaseHidesUntilLapse(s *scene) {
	s.start()
	consumer := s.consumer()
	in := s.listen(consumer, broker.MaxBatch)
	// The lease cannot start before this, whatever the load on the machine.
	started := time.Now()
	s.send(broker.Message{Tag: "t", Keys: []string{"k"}, Properties: map[string]string{"p": "v"}})
	first := in.take(1)[0]
	second := in.take(1)[0]
	assert.GreaterOrEqual(s, time.Since(started), broker.MinLease)
	assert.Equal(s, 1, first.Attempt)
	assert.Equal(s, 2, second.Attempt)
	assert.NotEqual(s, first.Receipt.Handle, second.Receipt.Handle)
	second.Stored = first.Stored
	assert.Equal(s, first.Message, second.Message)
	s.ack(consumer, second.Receipt)
}

func renewalOutlastsLease(s *scene) {
	s.start()
	consumer := s.consumer()
	in := s.listen(consumer, broker.MaxBatch)
	s.send(broker.Message{})
	receipt := s.renew(consumer, in.take(1)[0].Receipt, broker.MaxLease)
	in.expectNothing(broker.MinLease + lateness)
	s.ack(consumer, receipt)
}

func renewedThenAcked(s *scene) {
	s.start()
	consumer := s.consumer()
	// RocketMQ's local mode loses the ack of every renewed message but the
	// first that a batch took from its queue, so send more than there are queues.
	sent := s.sendMany(12 * len(consumer.Sources()))
	in := s.listen(consumer, broker.MaxBatch)
	receipts := receiptsOf(in.take(len(sent)))
	for range 2 {
		for i := range receipts {
			receipts[i] = s.renew(consumer, receipts[i], broker.MinLease)
		}
	}
	s.ack(consumer, receipts...)
	in.expectNothing(broker.MinLease + lateness)
}

func lapsedReceipt(s *scene) {
	s.start()
	consumer := s.consumer()
	in := s.listen(consumer, broker.MaxBatch)
	id := s.send(broker.Message{})
	lapsed := s.lapse(consumer, in.take(1)[0].Receipt)

	_, err := consumer.Renew(s.Context(), lapsed, broker.MinLease)
	require.ErrorIs(s, err, broker.ErrLapsed)
	errs := consumer.Ack(s.Context(), []broker.Receipt{lapsed})
	require.Len(s, errs, 1)
	require.ErrorIs(s, errs[0], broker.ErrLapsed)
	assert.Equal(s, id, in.take(1)[0].ID)
}

func ackErrorsPerReceipt(s *scene) {
	s.start()
	consumer := s.consumer()
	in := s.listen(consumer, broker.MaxBatch)
	receipts := receiptsOf(in.take(len(s.sendMany(3))))
	receipts[1] = s.lapse(consumer, receipts[1])

	errs := consumer.Ack(s.Context(), receipts)
	require.Len(s, errs, 3)
	require.NoError(s, errs[0])
	require.ErrorIs(s, errs[1], broker.ErrLapsed)
	require.NoError(s, errs[2])
	s.ack(consumer) // No receipts, no errors.

	again := in.take(1)[0]
	assert.Equal(s, receipts[1].MessageID, again.ID)
	s.ack(consumer, again.Receipt)
}

func receiptsOutliveClient(s *scene) {
	s.start()
	consumer := s.consumer()
	in := s.listen(consumer, broker.MaxBatch)
	receipts := receiptsOf(in.take(len(s.sendMany(2))))
	receipts[0] = s.renew(consumer, receipts[0], broker.MinLease)
	in.stop()
	s.disconnect()

	s.open()
	consumer = s.consumer()
	receipts[1] = s.renew(consumer, receipts[1], broker.MinLease)
	s.ack(consumer, receipts...)
	s.listen(consumer, broker.MaxBatch).expectNothing(broker.MinLease + lateness)
}

func deadLetter(s *scene) {
	// RocketMQ makes this topic with the first dead letter, but its proxy
	// remembers for 20 s that a topic was missing.
	deadLetters := broker.DeadLetterTopic(s.group)
	s.start(deadLetters)
	consumer := s.consumer()
	in := s.listen(consumer, broker.MaxBatch)
	// A broker that forwards the wrong message takes its first one.
	s.send(broker.Message{Body: []byte("healthy")})
	s.ack(consumer, in.take(1)[0].Receipt)

	sent := broker.Message{Tag: "t", Keys: []string{"k"}, Properties: map[string]string{"p": "v"}, Body: []byte("poison")}
	id := s.send(sent)
	receipt := in.take(1)[0].Receipt
	for range 2 {
		receipt = s.renew(consumer, receipt, broker.MinLease)
	}
	require.NoError(s, consumer.DeadLetter(s.Context(), receipt))
	s.ack(consumer, receipt)

	reader := s.subscribe(broker.Subscription{Topic: deadLetters, Group: s.otherGroup})[0]
	letters := s.listen(reader, broker.MaxBatch)
	letter := letters.take(1)[0]
	assert.Equal(s, id, letter.ID)
	assert.Equal(s, sent.Body, letter.Body)
	assert.Equal(s, sent.Tag, letter.Tag)
	assert.Equal(s, sent.Keys, letter.Keys)
	assert.Subset(s, letter.Properties, sent.Properties)
	s.ack(reader, letter.Receipt)
	in.expectNothing(broker.MinLease + lateness)
	letters.expectNothing(0)
}

// lapse ends the lease, and returns its newest receipt.
func (s *scene) lapse(consumer broker.Consumer, receipt broker.Receipt) broker.Receipt {
	s.Helper()
	receipt = s.renew(consumer, receipt, 0)
	time.Sleep(time.Second / 2) // Only the server's clock ends a lease; there is no event.
	return receipt
}
