//go:build rocketmq

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/config"
)

func TestJobsThatOutlastTheirLeaseRunOnceAndNeverComeBack(t *testing.T) {
	t.Parallel()
	// In local mode a plain renewal loses the acknowledgement of every message but
	// the first that a receive read from its queue, even if a filter skipped that one.
	cases := []struct {
		name        string
		slots, jobs int
		tag         string
	}{
		{name: "running from one batch", slots: 6, jobs: 6},
		{name: "waiting for a slot", slots: 3, jobs: 6},
		{name: "alone behind a filter", slots: 1, jobs: 1, tag: "pdf"},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s, finish := newScene(t), make(gate)
			lane := s.newLane("long", 1)
			if c.tag != "" {
				s.sendMany(lane, 4)
				lane.Filter.Tag = c.tag
			}
			ids := s.sendMany(lane, c.jobs)
			settings, worker := s.settings(), newRecorder(t, finish.hold)
			settings.Slots, settings.Lanes = c.slots, []config.Lane{lane}
			engine := startEngine(t, settings, worker)

			// The second renewal comes after the end of the first lease.
			engine.calls.awaitRenewals(2, ids...)
			if c.jobs > 1 {
				require.NotEmpty(t, engine.calls.batches.matching(func(b batch) bool { return len(b.ids) > 1 }), "no jobs shared a batch")
			}
			finish.open()
			engine.calls.awaitAcks(ids...)
			engine.stop()

			assert.Len(t, worker.starts.all(), c.jobs)
			engine.assertNoRedelivery()
			s.assertNothingComesBack(lane, engine.calls.lastLeaseEnd())
		})
	}
}
