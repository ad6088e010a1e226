package lifecycle_test

import (
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

func TestAStopIsNotSettledWhileAFailedCommitMayHaveBeenMade(t *testing.T) {
	r := newRig(t, &datadriven.TestData{})
	r.inOneTurn("halt", "close", "restart", "ledger fails")
	r.carryOut()

	r.inOneTurn("halt", "close")

	assert.False(t, r.machine.Settled())
}
