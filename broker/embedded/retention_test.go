package embedded_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/embedded"
)

func inBubble(t *testing.T, test func(f *fixture)) {
	synctest.Test(t, func(t *testing.T) { test(newFixture(t)) })
}

func TestAMessageIsFinishedWhenEveryGroupHasAcked(t *testing.T) {
	inBubble(t, func(f *fixture) {
		f.send("early")
		first, second := f.subscribe("first", ""), f.subscribe("second", "")
		f.send("late")
		assert.Equal(f, []string{"early", "late"}, f.finish(first))
		assert.Equal(f, 2, f.kept())
		assert.Equal(f, []string{"early", "late"}, f.finish(second))
		assert.Zero(f, f.kept())
		assert.Zero(f, f.number(`SELECT count(*) FROM deliveries`))
	})
}

func TestUnselectedMessagesAndDeadLettersAreKept(t *testing.T) {
	inBubble(t, func(f *fixture) {
		consumer := f.subscribe("first", "poison")
		f.send("poison", "other")
		receipt := f.receive(consumer, 2)[0].Receipt
		require.NoError(f, consumer.DeadLetter(f.Context(), receipt))
		require.Nil(f, consumer.Ack(f.Context(), []broker.Receipt{receipt}))
		time.Sleep(10 * embedded.AbsenceLimit)
		f.reopen()
		assert.Equal(f, []string{"other"}, f.finish(f.subscribe("second", "")))
		letters := f.subscribeTo(broker.Subscription{Topic: broker.DeadLetterTopic("first"), Group: "reader"})
		assert.Equal(f, []string{"poison"}, f.finish(letters))
	})
}

func TestANewGroupGetsAllOfALongBacklog(t *testing.T) {
	inBubble(t, func(f *fixture) {
		f.exec(`PRAGMA synchronous = OFF`)
		f.send(slices.Repeat([]string{"a"}, 1100)...)
		f.subscribe("late", "")
		assert.Equal(f, 1100, f.number(`SELECT count(*) FROM deliveries`))
	})
}

func TestAnAbsentGroupKeepsItsBacklogButStopsCollecting(t *testing.T) {
	inBubble(t, func(f *fixture) {
		f.subscribe("absent", "")
		f.send("before")
		f.reopen()
		time.Sleep(2 * embedded.AbsenceLimit) // Without a send this does not count.
		present := f.subscribe("present", "")
		f.send("first")
		time.Sleep(embedded.AbsenceLimit)
		f.send("last")
		time.Sleep(time.Second)
		f.send("missed")
		assert.Len(f, f.finish(present), 4)
		assert.Equal(f, 3, f.kept())

		f.send("unfinished")
		returned := f.subscribe("absent", "")
		f.send("after")
		assert.Equal(f, []string{"before", "first", "last", "unfinished", "after"}, f.finish(returned))
	})
}

func TestASubscribedGroupCollectsWithoutPolling(t *testing.T) {
	inBubble(t, func(f *fixture) {
		paused, busy := f.subscribe("paused", ""), f.subscribe("busy", "")
		f.send("a")
		time.Sleep(2 * embedded.AbsenceLimit)
		f.send("b")
		f.finish(busy)
		assert.Equal(f, []string{"a", "b"}, f.finish(paused))
	})
}

func TestAnotherProcessMaySend(t *testing.T) {
	inBubble(t, func(f *fixture) {
		consumer, sender := f.subscribe("group", ""), openFixture(f.TB, f.path)
		sender.send("a")
		time.Sleep(2 * embedded.AbsenceLimit)
		sender.send("b")
		assert.Equal(f, []string{"a", "b"}, f.finish(consumer))
	})
}

func TestAChangedFilterLosesAndRepeatsNothing(t *testing.T) {
	inBubble(t, func(f *fixture) {
		f.subscribe("slow", "done")
		consumer := f.subscribe("group", "done||old||both")
		f.send("done")
		f.finish(consumer)
		f.send("old", "both", "new")
		f.reopen()
		assert.Equal(f, []string{"both", "new"}, f.finish(f.subscribe("group", "done||both||new")))
		assert.Equal(f, []string{"old"}, f.finish(f.subscribe("heir", "old")))
	})
}

func TestTheFileReusesItsSpace(t *testing.T) {
	inBubble(t, func(f *fixture) {
		consumer := f.subscribe("group", "")
		pagesAfterRound := func() int {
			_, err := f.Send(f.Context(), broker.Message{Topic: topic, Body: make([]byte, 100_000)})
			require.NoError(f, err)
			f.finish(consumer)
			time.Sleep(embedded.FinishedAge)
			assert.Empty(f, f.receive(consumer, 1))
			return f.number(`PRAGMA page_count`)
		}
		first := pagesAfterRound()
		for range 5 {
			assert.Equal(f, first, pagesAfterRound())
		}
	})
}
