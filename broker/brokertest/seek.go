package brokertest

import (
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/pull"
	"github.com/gantry/gantry/config"
)

// move returns the sums over all queues.
func (s *scene) move(to config.Start, dryRun bool) (sum broker.Move) {
	s.Helper()
	moved, err := pull.Move(s.Context(), s.withLane(), "lane", pull.Place{Start: to}, dryRun)
	require.NoError(s, err)
	assert.Equal(s, s.order == config.OrderFIFO, moved.FIFO)
	for _, queue := range moved.Queues {
		sum.Repeated, sum.Skipped = sum.Repeated+queue.Repeated, sum.Skipped+queue.Skipped
	}
	return sum
}

// leave does what an engine's stop does, and outlasts the polls that a broker keeps open.
func (s *scene) leave(in *inbox) {
	in.stop()
	s.disconnect()
	time.Sleep(lateness)
	s.open()
}

func seekBackAndAhead(s *scene) {
	s.start()
	s.sendMany(3)
	middle := tick()
	late := s.sendMany(4)
	s.awaitStored(7)
	assert.Equal(s, broker.Move{Skipped: 7}, s.move(config.Latest, true))
	assert.Equal(s, broker.Move{Skipped: 3}, s.move(middle, false))
	in := s.listen(s.consumer(), broker.MaxBatch)
	deliveries := in.take(len(late))
	assert.ElementsMatch(s, late, idsOf(deliveries))
	s.ack(in.consumer, receiptsOf(deliveries)...)
	s.leave(in)

	assert.Equal(s, broker.Move{Repeated: 7}, s.move(config.Earliest, false))
	assert.Equal(s, broker.Move{Skipped: 3}, s.move(middle, false))
	in = s.listen(s.consumer(), broker.MaxBatch)
	deliveries = in.take(len(late))
	assert.ElementsMatch(s, late, idsOf(deliveries))
	s.ack(in.consumer, receiptsOf(deliveries)...)
	in.expectNothing(time.Second)
}

func seekLeavesLeases(s *scene) {
	s.start()
	id := s.send(broker.Message{})
	in := s.listen(s.consumer(), 1)
	receipt := s.renew(in.consumer, in.take(1)[0].Receipt, time.Hour)
	s.leave(in)

	s.move(config.Latest, false)
	consumer := s.consumer()
	s.lapse(consumer, receipt)
	assert.Equal(s, id, s.listen(consumer, 1).take(1)[0].ID)
}

func seekFreesAFIFOQueue(s *scene) {
	in := s.listen(s.startIn(config.OrderFIFO), 1)
	var ids []string
	for range 3 {
		ids = append(ids, s.send(broker.Message{Group: "g"}))
	}
	s.ack(in.consumer, in.take(1)[0].Receipt)
	s.renew(in.consumer, in.take(1)[0].Receipt, time.Hour)
	s.leave(in)

	s.move(config.Earliest, false)
	in = s.listen(s.consumer(), 1)
	for _, id := range ids {
		delivery := in.take(1)[0]
		require.Equal(s, id, delivery.ID)
		s.ack(in.consumer, delivery.Receipt)
	}
}
