package engine_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/gantrytest"
)

func settingsOf(t *testing.T, yaml string) config.Config {
	t.Helper()
	settings, err := config.Parse("gantry.yaml", []byte(yaml))
	require.NoError(t, err)
	return settings
}

func TestAPausedLaneStaysSoOverARestart(t *testing.T) {
	gantrytest.Run(t, config.Config{}, gantry.HandlerFunc(pages), func(t *testing.T, kit *gantrytest.Kit) {
		urgent := kit.Submit("urgent", "1m")
		kit.Advance(15 * time.Second)
		require.NoError(t, kit.Engine.Pause(t.Context(), "urgent"))
		require.ErrorIs(t, kit.Engine.Pause(t.Context(), "nope"), engine.ErrUnknownLane)
		assert.Equal(t, 5*time.Second, kit.Await(kit.Submit("bulk", "10s")).Waited, "the paused job steps aside at its checkpoint")

		kit.Restart()
		assert.Less(t, kit.Await(kit.Submit("bulk", "10s")).Waited, time.Second)
		kit.Advance(time.Minute)
		assert.True(t, kit.Engine.Snapshot().Lanes[0].Paused)
		assert.Equal(t, gantry.StateQueued, kit.Job(urgent).State)

		require.NoError(t, kit.Engine.Resume(t.Context(), "urgent"))
		done := kit.Await(urgent)
		assert.Equal(t, time.Minute, worked(done))
		assert.Equal(t, 1, done.Attempts)
		kit.Restart()
		assert.False(t, kit.Engine.Snapshot().Lanes[0].Paused)
	})
}

func TestARateSpacesStarts(t *testing.T) {
	gantrytest.Run(t, settingsOf(t, "slots: 4\nrate: 20/m"), gantry.HandlerFunc(work), func(t *testing.T, kit *gantrytest.Kit) {
		var ids []string
		for range 5 {
			ids = append(ids, kit.Submit("bulk", "1s"))
		}
		for i, id := range ids {
			assert.Equal(t, time.Duration(i)*3*time.Second, kit.Await(id).Waited)
		}
	})
}

func TestAShareIsEarnedAndThenNotPreempted(t *testing.T) {
	settings := settingsOf(t, "lanes: [{name: urgent}, {name: bulk, share: 25%}]")
	gantrytest.Run(t, settings, gantry.HandlerFunc(pages), func(t *testing.T, kit *gantrytest.Kit) {
		for range 8 {
			kit.Submit("urgent", "30s")
		}
		bulk := kit.Await(kit.Submit("bulk", "30s"))
		assert.Equal(t, 90*time.Second, bulk.Waited)
		assert.Zero(t, bulk.Preemptions)
	})
}

func TestATenantPassesAnothersBacklogAfterARestartToo(t *testing.T) {
	settings := settingsOf(t, `lanes: [{name: bulk, fair_by: "{{ body }}"}]`)
	gantrytest.Run(t, settings, gantry.HandlerFunc(work), func(t *testing.T, kit *gantrytest.Kit) {
		for range 60 {
			kit.Submit("bulk", "1s")
		}
		var ids []string
		for range 5 {
			ids = append(ids, kit.Submit("bulk", "1000ms"))
		}
		kit.Advance(time.Second)
		kit.Restart()
		assert.Less(t, kit.Await(ids[4]).Waited, 14*time.Second)
	})
}
