package actors

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/embedded"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/ledger"
	"github.com/gantry/gantry/messages"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const jobCount = 40

type aftermath struct {
	runs     map[string]int
	snapshot Snapshot
	failure  error
}

// runWithPanics works through jobCount jobs while explode says when an actor panics.
func runWithPanics(t *testing.T, explode func(actor string, message messages.Message) bool) aftermath {
	memory, err := embedded.OpenMemory()
	require.NoError(t, err)
	defer func() { require.NoError(t, memory.Close()) }()
	settings, err := config.Config{Slots: 2}.Resolve()
	require.NoError(t, err)
	consumers, err := memory.Subscribe(t.Context(), []broker.Subscription{{Topic: "urgent", Group: "u"}, {Topic: "bulk", Group: "b"}})
	require.NoError(t, err)
	for i := range jobCount {
		_, err := memory.Send(t.Context(), broker.Message{Topic: settings.Lanes[i%2].Topic, Body: fmt.Append(nil, i)})
		require.NoError(t, err)
	}

	var mu sync.Mutex
	after := aftermath{runs: map[string]int{}}
	store, err := ledger.OpenMemory(t.Context(), settings.Lanes)
	require.NoError(t, err)
	defer func() { require.NoError(t, store.Close()) }()
	left, err := store.Start()
	require.NoError(t, err)
	group, err := Start(Options{
		Ledger: store, Left: left, Ended: func([]string) {},
		Settings: settings, Consumers: consumers, Publish: func([]gantry.Event) {},
		Handler: gantry.HandlerFunc(func(ctx context.Context, job *gantry.Job) error {
			mu.Lock()
			after.runs[string(job.Body)]++
			mu.Unlock()
			time.Sleep(40 * time.Second)
			_ = job.Checkpoint(ctx, 1) // the job is over whatever the answer
			return nil
		}),
		Fail: func(err error) {
			mu.Lock()
			defer mu.Unlock()
			after.failure = errors.Join(after.failure, err)
		},
		intercept: func(actor string, message messages.Message) {
			mu.Lock()
			defer mu.Unlock()
			if explode(actor, message) {
				panic("planted")
			}
		},
	})
	require.NoError(t, err)
	time.Sleep(time.Hour)
	after.snapshot = group.Snapshot()
	drain, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	stopErr := group.Stop(drain, StopPlan{Abort: time.Minute, Settle: time.Minute})
	if after.failure == nil {
		require.NoError(t, stopErr)
	}
	return after
}

func TestActorPanicsCostNoJobAndNoSlot(t *testing.T) {
	for _, every := range []int{3, 7, 11} {
		synctest.Test(t, func(t *testing.T) {
			seen := map[string]int{}
			after := runWithPanics(t, func(actor string, _ messages.Message) bool {
				seen[actor]++
				return seen[actor]%every == 0
			})
			require.NoError(t, after.failure)
			require.Len(t, after.runs, jobCount)
			for body, runs := range after.runs {
				require.Equal(t, 1, runs, "job %s", body)
			}
			for _, actor := range after.snapshot.Actors {
				require.Greater(t, actor.Restarts, 10, actor.Name)
				require.Contains(t, actor.LastPanic, "planted")
			}
			require.Equal(t, []SlotStatus{{Slot: 1, State: SlotFree}, {Slot: 2, State: SlotFree}}, after.snapshot.Slots)
		})
	}
}

func TestJobThatKeepsPanickingTheParserIsDeadLettered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		after := runWithPanics(t, func(_ string, message messages.Message) bool {
			start, ok := message.(*messages.Start)
			return ok && string(start.Job.Work.Message.Body) == "4"
		})
		require.NoError(t, after.failure)
		require.Len(t, after.runs, jobCount-1)
		require.Equal(t, 1, after.snapshot.Lanes[0].Dead)
	})
}

func TestLostMessageFailsTheEngine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		after := runWithPanics(t, func(_ string, message messages.Message) bool {
			_, ok := message.(*messages.Report)
			return ok
		})
		require.ErrorContains(t, after.failure, "the supervisor actor cannot handle")
	})
}
