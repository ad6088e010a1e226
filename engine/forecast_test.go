package engine_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/gantrytest"
)

func statusOf(t *testing.T, kit *gantrytest.Kit, id string) engine.JobStatus {
	t.Helper()
	status, err := kit.Engine.Job(id)
	require.NoError(t, err)
	return status
}

func TestTheExpectedWaitIsWithinAQuarterOnSteadyWork(t *testing.T) {
	for name, c := range map[string]struct {
		yaml string
		// urgentBurst jobs come at once, and with urgentFlow one more every 5 s.
		urgentBurst int
		urgentFlow  bool
		restart     bool
	}{
		"one slot":               {},
		"four slots":             {yaml: "slots: 4"},
		"behind urgent jobs":     {yaml: "slots: 2", urgentBurst: 30},
		"beside an urgent flow":  {urgentFlow: true},
		"at a rate":              {yaml: "slots: 4\nrate: 10/m"},
		"on a share":             {yaml: "lanes: [{name: urgent}, {name: bulk, share: 50%}]", urgentBurst: 100},
		"after a restart":        {yaml: "slots: 2", restart: true},
		"held in the look-ahead": {yaml: `lanes: [{name: urgent}, {name: bulk, fair_by: "{{ tag }}"}]`},
	} {
		gantrytest.Run(t, settingsOf(t, c.yaml+"\nname: test"), gantry.HandlerFunc(work), func(t *testing.T, kit *gantrytest.Kit) {
			random := rand.New(rand.NewPCG(1, 2))
			submit := func(lane string, usual int) string {
				return kit.Submit(lane, fmt.Sprint(usual*7/10+random.IntN(usual*6/10), "ms"))
			}
			pass := func() {
				if kit.Advance(5 * time.Second); c.urgentFlow {
					submit("urgent", 2000)
				}
			}
			kit.Await(submit("urgent", 2000))
			var last string
			for range 70 {
				last = submit("bulk", 4000)
			}
			for kit.Engine.Snapshot().Lanes[1].Done < 30 {
				pass()
			}
			for range c.urgentBurst {
				submit("urgent", 2000)
			}
			if c.urgentBurst > 0 {
				kit.Advance(15 * time.Second)
			}
			if c.restart {
				kit.Restart()
			}

			asked, lanes := time.Now(), kit.Engine.Snapshot().Lanes
			if !c.restart { // which forgets the ids of those at the broker
				status := statusOf(t, kit, last)
				require.NotNil(t, status.ETASeconds, name)
				assert.False(t, status.IsLowerBound, name)
				assert.Equal(t, lanes[0].Queued+lanes[1].Queued+int(lanes[0].AtBroker.Messages+lanes[1].AtBroker.Messages), status.Position, name)
				defer func() {
					assert.InEpsilon(t, kit.Job(last).Starts[0].Sub(asked).Seconds(), *status.ETASeconds, 0.25, name)
				}()
			}
			for kit.Job(last).State != gantry.StateDone {
				pass()
			}
			took := statusOf(t, kit, last).Ended.Sub(asked)
			assert.InEpsilon(t, took.Seconds(), lanes[1].DrainSeconds, 0.25, name)
			t.Logf("%s: expected to drain in %.0f s, and took %v", name, lanes[1].DrainSeconds, took)
		})
	}
}

func TestAJobSaysWhyItWaitsAndWhenThatIsOnlyALowerBound(t *testing.T) {
	gantrytest.Run(t, settingsOf(t, "preempt: yield"), gantry.HandlerFunc(pages), func(t *testing.T, kit *gantrytest.Kit) {
		running := kit.SubmitJob("bulk", engine.Submission{Body: []byte("1m"), Key: "k"})
		next := kit.Submit("bulk", "1m")
		assert.Equal(t, engine.Outlook{WaitsFor: engine.WaitSlot, Position: 1}, statusOf(t, kit, next).Outlook, "there is nothing to go by")
		kit.Await(running)
		kit.Advance(14 * time.Second)
		assert.InDelta(t, 46, *statusOf(t, kit, next).FinishSeconds, 1)

		behind, urgent := kit.Submit("bulk", "1m"), kit.Submit("urgent", "10s")
		assert.InDelta(t, 6, *statusOf(t, kit, urgent).ETASeconds, 1, "the running job steps aside at its next checkpoint")
		assert.Equal(t, engine.WaitUrgentJobs, statusOf(t, kit, behind).WaitsFor)
		require.NoError(t, kit.Engine.Pause(t.Context(), "bulk"))
		paused := statusOf(t, kit, behind)
		assert.Equal(t, engine.WaitResume, paused.WaitsFor)
		assert.True(t, paused.IsLowerBound)

		delayed := statusOf(t, kit, kit.SubmitJob("urgent", engine.Submission{Body: []byte("10s"), Delay: time.Hour}))
		assert.Equal(t, engine.WaitTime, delayed.WaitsFor)
		assert.InDelta(t, 3600, *delayed.ETASeconds, 1)
	})
}

func TestTheOutlookOfJobsInBatches(t *testing.T) {
	gantrytest.Run(t, settingsOf(t, "worker: {batch: {size: 2, wait: 1m}}"), new(batches).handler(), func(t *testing.T, kit *gantrytest.Kit) {
		kit.Await(submitEach(kit, "bulk", "ab")["b"])
		alone := statusOf(t, kit, kit.Submit("bulk", "c"))
		assert.Equal(t, engine.WaitBatch, alone.WaitsFor)
		assert.True(t, alone.IsLowerBound)

		rider := kit.Submit("bulk", "d")
		kit.Advance(600 * time.Millisecond)
		assert.InDelta(t, 0.4, *statusOf(t, kit, rider).FinishSeconds, 0.1)
	})
}

func TestAnUnmeasuredBacklogCountsNoMessageThatWillNotCome(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		e := r.start(work)
		submit := func(submission engine.Submission) error {
			_, err := e.Submit(t.Context(), "bulk", submission)
			r.pass(time.Second)
			return err
		}
		require.NoError(t, submit(engine.Submission{Body: []byte("1ms")}))
		require.Error(t, submit(engine.Submission{}))
		assert.Zero(t, e.Snapshot().Lanes[1].DrainSeconds, "after a send that failed")

		r.broker.Broker = losingBroker{r.broker.Broker}
		require.NoError(t, submit(engine.Submission{Body: []byte("1ms")}))
		assert.NotZero(t, e.Snapshot().Lanes[1].DrainSeconds)
		r.pass(2 * time.Minute)
		assert.Zero(t, e.Snapshot().Lanes[1].DrainSeconds, "after a message that went elsewhere")
	})
}

// losingBroker stands for a filter, or for another engine of the group.
type losingBroker struct{ broker.Broker }

func (losingBroker) Send(_ context.Context, message broker.Message) (string, error) {
	return message.ID, nil
}

func TestHistoryOutlastsARestartAndAGrowingBacklogIsAnAlarm(t *testing.T) {
	gantrytest.Run(t, settingsOf(t, "name: test"), gantry.HandlerFunc(work), func(t *testing.T, kit *gantrytest.Kit) {
		for range 24 {
			assert.Empty(t, kit.Engine.Snapshot().Alarms)
			kit.Submit("bulk", "20s")
			kit.Advance(30 * time.Second)
		}
		kit.Restart()
		history, err := kit.Engine.History("1h")
		require.NoError(t, err)
		require.Len(t, history.Lanes[1].Points, 12)
		assert.Equal(t, 2, history.Lanes[1].Points[5].Done)
		assert.InEpsilon(t, 20, history.Lanes[1].Points[5].Run.P50, 0.125)

		for range 24 {
			kit.Submit("bulk", "1m")
			kit.Advance(30 * time.Second)
		}
		snapshot := kit.Engine.Snapshot()
		require.Len(t, snapshot.Alarms, 1)
		assert.Equal(t, engine.AlarmGrowing, snapshot.Alarms[0].Kind)
		assert.InDelta(t, 330, snapshot.Lanes[1].OldestWaitSeconds, 31)
	})
}
