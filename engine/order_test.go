package engine_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/gantrytest"
)

func TestAFIFOLaneKeepsEachGroupsOrderThroughRetriesAndRestarts(t *testing.T) {
	tried := map[string]*[]string{"a": {}, "b": {}}
	handler := gantry.HandlerFunc(func(ctx context.Context, job *gantry.Job) error {
		*tried[job.Group] = append(*tried[job.Group], string(job.Body))
		if job.Group == "a" && string(job.Body) == "1" && job.Attempt == 1 {
			return errors.New("again")
		}
		return sleep(ctx, time.Second)
	})
	settings := settingsOf(t, "slots: 4\nretry: {first: 1h}\nlanes: [{name: urgent}, {name: bulk, order: fifo}]")
	gantrytest.Run(t, settings, handler, func(t *testing.T, kit *gantrytest.Kit) {
		last := map[string]string{}
		for i := range 3 {
			for _, group := range []string{"a", "b"} {
				last[group] = kit.SubmitJob("bulk", engine.Submission{Body: fmt.Append(nil, i), Group: group})
			}
		}
		assert.Less(t, kit.Await(last["b"]).Waited, 5*time.Second, "another group does not wait for the retry")
		kit.Restart()
		assert.Greater(t, kit.Await(last["a"]).Waited, time.Hour)
		assert.Equal(t, []string{"0", "1", "1", "2"}, *tried["a"])
		assert.Equal(t, []string{"0", "1", "2"}, *tried["b"])

		_, err := kit.Engine.Promote(t.Context(), kit.SubmitJob("bulk", engine.Submission{Body: []byte("3"), Group: "b"}), "")
		require.ErrorContains(t, err, "FIFO lane")
	})
}

func TestNoBulkJobSlipsInBetweenThoseOfAnOrderedLane(t *testing.T) {
	for order, submission := range map[string]engine.Submission{"fifo": {Group: "g"}, "priority": {Priority: 1}} {
		settings := settingsOf(t, "lanes: [{name: urgent, order: "+order+"}, {name: bulk}]")
		gantrytest.Run(t, settings, gantry.HandlerFunc(work), func(t *testing.T, kit *gantrytest.Kit) {
			submission.Body = []byte("1m")
			for range 4 {
				kit.SubmitJob("urgent", submission)
			}
			assert.InDelta(t, 240, kit.Await(kit.Submit("bulk", "1m")).Waited.Seconds(), 1, order)
		})
	}
}

func TestAPriorityLaneRunsTheHighestNextThoughItCameLast(t *testing.T) {
	var ran []string
	handler := gantry.HandlerFunc(func(ctx context.Context, job *gantry.Job) error {
		ran = append(ran, string(job.Body))
		return sleep(ctx, time.Minute)
	})
	gantrytest.Run(t, settingsOf(t, "lanes: [{name: all, order: priority}, {name: plain}]"), handler, func(t *testing.T, kit *gantrytest.Kit) {
		submit := func(body string, priority int) string {
			return kit.SubmitJob("all", engine.Submission{Body: []byte(body), Priority: priority})
		}
		submit("first", 0)
		submit("low", 0)
		last := submit("last", 0)
		kit.Advance(30 * time.Second)
		submit("middle", 2)
		submit("high", 5)
		kit.Await(last)
		assert.Equal(t, []string{"first", "high", "middle", "low", "last"}, ran)

		_, err := kit.Engine.Submit(t.Context(), "plain", engine.Submission{Body: []byte("x"), Priority: 1})
		require.ErrorContains(t, err, "not on a PRIORITY topic")
	})
}
