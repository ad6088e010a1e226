package lifecycle_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/lifecycle"
	"github.com/gantry/gantry/ledger"
)

// These are orders of events that a script cannot put, and a simulation meets only rarely.

// inOneTurn plays lines without carrying out their effects.
func (r *rig) inOneTurn(lines ...string) {
	for _, line := range lines {
		r.play(strings.Fields(line))
	}
}

func (r *rig) turnByTurn(lines ...string) {
	for _, line := range lines {
		r.inOneTurn(line)
		r.carryOut()
	}
}

var delivering = &datadriven.TestData{CmdArgs: []datadriven.CmdArg{{Key: "deliver", Vals: []string{"done", "dead", "cancelled"}}}}

func TestACancelFollowsAJobThatIsPromotedBeforeItsOfferLeaves(t *testing.T) {
	r := newRig(t, &datadriven.TestData{})
	r.inOneTurn("receive a delay=500ms")
	r.carryOut()

	r.inOneTurn("replay a", "cancel a", "promote a")
	effects := r.machine.Effects(r.now)

	require.Len(t, effects.Offers, 1)
	offered := effects.Offers[0]
	assert.Contains(t, effects.Orders, lifecycle.Order{Verb: lifecycle.Dismiss, Seq: offered.Seq, Lane: offered.Lane})
}

func TestAHaltWithdrawsOffersThatHaveNotLeft(t *testing.T) {
	r := newRig(t, &datadriven.TestData{})
	r.inOneTurn("receive a delay=500ms")
	r.carryOut()

	r.inOneTurn("replay a", "halt")

	assert.Empty(t, r.machine.Effects(r.now).Offers)
}

func TestARunIsAnsweredThoughSlotsFallIdleDuringASlowCommit(t *testing.T) {
	r := newRig(t, &datadriven.TestData{})
	first, second := make(chan error, 1), make(chan error, 1)
	r.machine.UseSlots(1, first)
	require.NotNil(t, r.machine.Effects(r.now).Commit)
	r.machine.UseSlots(3, second)
	r.machine.SlotsInUse(r.now, 1)
	r.wait(time.Second)

	r.machine.Committed(r.now, nil, false)
	r.wait(time.Second)

	assert.Equal(t, 2, strings.Count(r.out.String(), "reply OK"))
	left, err := r.ledger.Start()
	require.NoError(t, err)
	assert.Equal(t, ledger.Engine{Running: true, SlotsInUse: 1}, left.Engine)
}

func TestASlotIsNotReusedWhileTheLedgerWouldGiveItBack(t *testing.T) {
	r := newRig(t, &datadriven.TestData{})
	r.turnByTurn("receive a", "start a", "slot", "watch a")
	r.inOneTurn("hangup a", "slot")

	effects := r.machine.Effects(r.now)
	assert.Empty(t, effects.Replies)
	assert.Empty(t, effects.Commit.Engine.Watchers)

	r.machine.Committed(r.now, nil, false)
	assert.Len(t, r.machine.Effects(r.now).Replies, 1)
}

func TestASlotFromTheLastEngineIsNotReusedWhileTheLedgerWouldGiveItBack(t *testing.T) {
	r := newRig(t, &datadriven.TestData{})
	r.turnByTurn("receive a", "start a", "slot", "watch a")

	r.inOneTurn("crash", "slot")

	assert.Empty(t, r.machine.Effects(r.now).Replies)
}

func TestAStopBeforeTheParsersFirstReportKeepsTheLastEnginesSlots(t *testing.T) {
	r := newRig(t, &datadriven.TestData{})

	r.turnByTurn("slot", "crash", "close")

	left, err := r.ledger.Start()
	require.NoError(t, err)
	assert.Equal(t, ledger.Engine{SlotsInUse: 1}, left.Engine)
}

func TestTheCommitOfAnEarlierEndDoesNotReleaseALaterOne(t *testing.T) {
	r := newRig(t, delivering)
	r.turnByTurn("receive a", "start a", "done a")
	r.inOneTurn("replay a")
	require.NotNil(t, r.machine.Effects(r.now).Commit)
	r.inOneTurn("refused a")

	r.machine.Committed(r.now, nil, false)

	assert.Empty(t, r.machine.Effects(r.now).Deliveries)
}

func TestAnEarlyCancelIsDeliveredThoughItsMessageComesTwiceAtOnce(t *testing.T) {
	r := newRig(t, delivering)
	r.turnByTurn("precancel a")

	r.inOneTurn("receive a", "receive a")
	r.carryOut()

	assert.Contains(t, r.out.String(), "deliver a as cancelled")
	assert.NotContains(t, r.out.String(), "ack")
}

func TestADueDeliveryIsParkedIfTheCloseOvertakesTheHalt(t *testing.T) {
	r := newRig(t, delivering)
	r.turnByTurn("receive a", "start a", "done a", "undelivered a")
	r.machine.Close()
	r.now = r.now.Add(time.Second)

	r.turnByTurn("replay a")

	require.True(t, r.machine.Settled())
}

func TestMemoryIsBoundedWhileTheCallbackHangs(t *testing.T) {
	const parked, pageSize, mostHeld = 20_000, 250, 17_000
	r := newRig(t, delivering)
	r.inOneTurn("crash")
	// The ledger would take seconds to store what is made up here: overdue deliveries, met by way of their leases.
	for seq := uint64(0); seq < parked; {
		query := r.machine.Effects(r.now).Query
		require.NotNil(t, query, "the leases are not attended to")
		found := &ledger.Found{Pages: make([]ledger.Page, len(query.Scans))}
		page := &found.Pages[slices.IndexFunc(query.Scans, func(scan ledger.Scan) bool { return scan.Shelf == ledger.Chores })]
		for range pageSize {
			seq++
			page.Records = append(page.Records, &ledger.Record{
				Seq: seq, ID: fmt.Sprint(seq), State: gantry.StateDelivering, Detail: ledger.Detail{Due: r.now, Delivery: ledger.Delivery{Ending: gantry.StateDead}},
			})
		}
		page.Next = &ledger.Place{Seq: seq + 1}
		r.machine.Found(r.now, found, nil)
	}

	assert.Less(t, len(slices.Collect(r.machine.AllHeld())), mostHeld)
	assert.NoError(t, r.machine.Audit())
}

func TestAStopIsNotSettledWhileAFailedCommitMayHaveBeenMade(t *testing.T) {
	r := newRig(t, &datadriven.TestData{})
	r.inOneTurn("halt", "close", "restart", "ledger fails")
	r.carryOut()

	r.inOneTurn("halt", "close")

	assert.False(t, r.machine.Settled())
}
