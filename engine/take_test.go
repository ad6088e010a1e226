package engine_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/actors"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
	"github.com/gantry/gantry/gantrytest"
)

func ExampleEngine_Take() {
	dir, _ := os.MkdirTemp("", "gantry")
	defer func() { _ = os.RemoveAll(dir) }()
	ctx, settings := context.Background(), config.Config{DataDir: dir, Worker: config.Worker{Take: &config.Take{}}}
	e, err := engine.New(settings, engine.Options{Logger: slog.New(slog.DiscardHandler)})
	if err != nil || e.Start(ctx) != nil {
		log.Panic(err)
	}
	defer func() { _ = e.Stop(ctx) }()
	id, _ := e.Submit(ctx, "bulk", engine.Submission{Body: []byte("report.pdf")})

	leases, _ := e.Take(ctx, engine.Wish{Duration: time.Minute})
	for _, lease := range leases {
		fmt.Println("took", string(lease.Job.Body))
		go func() {
			_ = lease.Extend(time.Hour)
			_ = lease.Finish(nil)
		}()
	}
	status, _ := e.Await(ctx, id)
	fmt.Println(status.State)
	// Output:
	// took report.pdf
	// done
}

func takeOne(t *testing.T, kit *gantrytest.Kit, wish engine.Wish) *engine.Lease {
	t.Helper()
	wish.Wait = time.Hour
	leases, err := kit.Engine.Take(t.Context(), wish)
	require.NoError(t, err)
	require.Len(t, leases, 1)
	return leases[0]
}

func assertNothingToTake(t *testing.T, kit *gantrytest.Kit, wish engine.Wish) {
	t.Helper()
	leases, err := kit.Engine.Take(t.Context(), wish)
	require.NoError(t, err)
	assert.Empty(t, leases)
}

func TestTakeKeepsSlotsAndPriority(t *testing.T) {
	gantrytest.Run(t, settingsOf(t, "slots: 2\nworker: {take: {}}"), nil, func(t *testing.T, kit *gantrytest.Kit) {
		first, second := kit.Submit("bulk", "a"), kit.Submit("bulk", "b")
		kit.Advance(time.Hour)
		urgent := kit.Submit("urgent", "c")
		kit.Advance(time.Second)
		assert.Empty(t, kit.Job(first).Starts, "nothing starts before a worker comes")

		leases, err := kit.Engine.Take(t.Context(), engine.Wish{Max: 10, Wait: engine.NoWait})
		require.NoError(t, err)
		require.Len(t, leases, 2)
		assert.Equal(t, []string{urgent, first}, []string{leases[0].Job.ID, leases[1].Job.ID})
		assertNothingToTake(t, kit, engine.Wish{Wait: 10 * time.Second})

		time.AfterFunc(time.Second, func() { assert.NoError(t, leases[0].Finish(nil)) })
		last := takeOne(t, kit, engine.Wish{})
		assert.Equal(t, second, last.Job.ID)
		require.NoError(t, errors.Join(last.Finish(gantry.Fail(errors.New("torn"))), leases[1].Finish(errors.New("again"))))
		assert.Equal(t, "torn", kit.Await(second).Error)
		retry := takeOne(t, kit, engine.Wish{})
		assert.Equal(t, 2, retry.Job.Attempt)
		require.NoError(t, retry.Finish(nil))
	})
}

func TestAWorkerIsGivenAndYieldsForOnlyItsOwnLanes(t *testing.T) {
	gantrytest.Run(t, settingsOf(t, "slots: 4\nworker: {take: {}}"), nil, func(t *testing.T, kit *gantrytest.Kit) {
		kit.Submit("bulk", "a")
		kit.Submit("bulk", "b")
		assertNothingToTake(t, kit, engine.Wish{Lanes: []string{"urgent"}, Wait: time.Second})
		general := takeOne(t, kit, engine.Wish{})
		urgent := kit.Submit("urgent", "c")
		choosy := takeOne(t, kit, engine.Wish{Lanes: []string{"bulk"}})
		assert.Equal(t, "bulk", choosy.Job.Lane)

		require.NoError(t, choosy.Job.Checkpoint(t.Context(), 1), "its worker would not take the urgent job")
		require.ErrorIs(t, general.Interruption(), gantry.ErrPreempted, "free slots are no help without a worker")
		asked := general.Job.Checkpoint(t.Context(), 7)
		require.ErrorIs(t, asked, gantry.ErrPreempted)
		require.NoError(t, general.Finish(asked))
		next := takeOne(t, kit, engine.Wish{})
		assert.Equal(t, urgent, next.Job.ID)

		resumed, page := takeOne(t, kit, engine.Wish{}), 0
		assert.True(t, resumed.Job.Resume(&page))
		assert.Equal(t, []int{7, 1}, []int{page, resumed.Job.Attempt})
		require.NoError(t, errors.Join(next.Finish(nil), resumed.Finish(nil), choosy.Finish(nil)))
	})
}

func TestALapsedLeaseClosesItsSlotAndLateAnswersChangeNothing(t *testing.T) {
	gantrytest.Run(t, settingsOf(t, "worker: {take: {duration: 10s, cooldown: 1m}}"), nil, func(t *testing.T, kit *gantrytest.Kit) {
		id := kit.Submit("bulk", "a")
		late := takeOne(t, kit, engine.Wish{})
		for range 5 {
			kit.Advance(9 * time.Second)
			require.NoError(t, late.Extend(0))
		}
		kit.Advance(11 * time.Second)
		assert.Equal(t, actors.SlotUnknown, kit.Engine.Snapshot().Slots[0].State)
		require.ErrorIs(t, context.Cause(late.Context()), engine.ErrLeaseOver)
		assertNothingToTake(t, kit, engine.Wish{Wait: 55 * time.Second})

		again := takeOne(t, kit, engine.Wish{})
		assert.Equal(t, 2, again.Job.Attempt)
		require.ErrorContains(t, again.Save(t.Context(), []byte("{"), []byte("refused ")), "JSON")
		require.NoError(t, again.Save(t.Context(), []byte("1"), []byte("one ")))
		require.NoError(t, again.Save(t.Context(), []byte("1"), []byte("one ")))
		_, lookup := kit.Engine.Lease(late.ID)
		for _, err := range []error{
			lookup, late.Extend(0), late.Finish(nil), late.Job.Checkpoint(t.Context(), 9), late.Complete(strings.NewReader("stale")),
		} {
			require.ErrorIs(t, err, engine.ErrLeaseOver)
		}
		cut := io.MultiReader(strings.NewReader(strings.Repeat("x", 3<<20)), iotest.ErrReader(io.ErrUnexpectedEOF))
		require.ErrorIs(t, again.Complete(cut), engine.ErrResultCut)
		require.NoError(t, again.Complete(strings.NewReader("two")))
		require.ErrorIs(t, again.Finish(errors.New("too late")), engine.ErrLeaseOver)
		assert.Equal(t, "one two", string(kit.Await(id).Result))
	})
}

func TestATakenJobCanBeCancelledAndTimesOut(t *testing.T) {
	gantrytest.Run(t, settingsOf(t, "slots: 2\nworker: {timeout: 1m, take: {duration: 1h}}"), nil, func(t *testing.T, kit *gantrytest.Kit) {
		cancelled, slow := kit.Submit("bulk", "a"), kit.Submit("bulk", "b")
		first, second := takeOne(t, kit, engine.Wish{}), takeOne(t, kit, engine.Wish{})
		status, err := kit.Engine.Cancel(t.Context(), cancelled)
		require.NoError(t, err)
		assert.Equal(t, gantry.StateRunning, status.State, "the slot is its worker's until that answers")
		require.ErrorIs(t, first.Interruption(), gantry.ErrCancelled)
		require.NoError(t, first.Finish(gantry.ErrPreempted))
		assert.Equal(t, gantry.StateCancelled, kit.Await(cancelled).State)

		kit.Advance(time.Minute)
		require.ErrorIs(t, second.Extend(0), engine.ErrLeaseOver)
		assert.Contains(t, kit.Job(slow).Error, "worker.timeout")
	})
}

func TestAStopEndsWaitsAndOnlyARemoteWorkerKeepsItsSlot(t *testing.T) {
	for remote, slot := range map[bool]actors.SlotState{false: actors.SlotFree, true: actors.SlotUnknown} {
		gantrytest.Run(t, settingsOf(t, "drain: 5s\nworker: {take: {}}"), nil, func(t *testing.T, kit *gantrytest.Kit) {
			kit.Submit("bulk", "a")
			takeOne(t, kit, engine.Wish{Remote: remote})
			stopping, waited := kit.Engine, make(chan error, 1)
			go func() {
				_, err := stopping.Take(t.Context(), engine.Wish{})
				waited <- err
			}()
			kit.Advance(time.Second)
			kit.Restart()
			require.ErrorIs(t, <-waited, gantry.ErrStopping)
			assert.Equal(t, slot, kit.Engine.Snapshot().Slots[0].State)
			again := takeOne(t, kit, engine.Wish{})
			assert.Equal(t, 1, again.Job.Attempt)
			require.NoError(t, again.Finish(nil))
		})
	}
}
