//go:build rocketmq

package e2e

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
)

func TestAFailingJobIsRetriedAndThenDeadLetteredOnce(t *testing.T) {
	t.Parallel()
	cases := []struct {
		name     string
		retry    config.Retry
		waits    []time.Duration
		renewals int
	}{
		{"under its first lease", config.Retry{Attempts: 2, First: 10 * time.Millisecond}, []time.Duration{10 * time.Millisecond}, 0},
		// In local mode a renewed handle names another message.
		{"after renewals", config.Retry{}, []time.Duration{time.Second, 2 * time.Second, 4 * time.Second}, 2},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s, lastAttempt := newScene(t), make(gate)
			lane := s.newLane("failing", 1)
			lane.Retry = c.retry
			deadLetters := s.deadLetters(lane)

			healthy := s.sendMany(lane, 2)
			poison := s.send(lane, "poison")
			healthy = append(healthy, s.sendMany(lane, 2)...)
			worker := newRecorder(t, func(ctx context.Context, call run) error {
				if call.id != poison {
					return nil
				}
				if call.attempt > len(c.waits) {
					_ = lastAttempt.hold(ctx, call)
				}
				return errors.New("cannot parse")
			})
			settings := s.settings()
			settings.Slots, settings.Lanes = 3, []config.Lane{lane}
			engine := startEngine(t, settings, worker)
			engine.calls.awaitRenewals(c.renewals, poison)
			lastAttempt.open()
			assert.Contains(t, engine.awaitEvent(gantry.JobDead, poison).Error, "cannot parse")
			engine.calls.awaitAcks(append(healthy, poison)...)
			engine.stop()

			attempts := worker.starts.matching(runOf(poison))
			require.Len(t, attempts, len(c.waits)+1)
			for i, wait := range c.waits {
				assert.Equal(t, i+2, attempts[i+1].attempt)
				assert.GreaterOrEqual(t, attempts[i+1].started.Sub(attempts[i].started), wait)
			}
			assert.Len(t, worker.starts.matching(runOf(healthy...)), len(healthy))
			engine.assertNoRedelivery()
			s.assertNothingComesBack(lane, engine.calls.lastLeaseEnd())
			assert.Equal(t, []sighting{{id: poison, body: "poison"}}, deadLetters.all())
		})
	}
}
