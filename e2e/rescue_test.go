//go:build rocketmq

package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnOldBacklogIsRescuedWhileASlowJobRuns(t *testing.T) {
	t.Parallel()
	s, finish := newStrictScene(t), make(gate)
	// RocketMQ keeps order only within a queue.
	s.bulk.Topic = s.newLane("bulk", 1).Topic
	s.bulkKeys = "rescue_after: 2s"
	worker, ids := newRecorder(t, finish.hold), s.sendMany(s.bulk, 200)

	binary := launchReady(t, s.settingsFile(httpWorker(worker)))
	binary.awaitLog("copying an old backlog")
	s.awaitStored(leasedLong, ids...)
	require.Len(t, worker.starts.all(), 1)
	assert.Equal(t, len(ids)-1, binary.snapshot().Lanes[1].Queued)

	finish.open()
	s.awaitStored(settled, ids...)
	worker.assertNothingRanTwice()
	// The producer takes the brokers in turn.
	brokers := s.server.Options().Brokers
	positions := make([][]int, brokers)
	for _, call := range worker.awaitStarts(len(ids)) {
		position := slices.Index(ids, call.id)
		positions[position%brokers] = append(positions[position%brokers], position)
	}
	// Before the rescue a poll and its cover fetch two each, and either may answer first.
	const fetchedBefore = 4
	for _, order := range positions {
		order = slices.DeleteFunc(order, func(position int) bool { return position < fetchedBefore*brokers })
		assert.True(t, slices.IsSorted(order), "one queue's jobs ran in the order %v", order)
	}
}
