package lifecycle_test

import (
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/assert"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/internal/lifecycle"
	"github.com/gantry/gantry/internal/terms"
)

// receiveInOrder brings one batch of one sequence, whose jobs have an id of one letter each.
func (r *rig) receiveInOrder(ids string, asked terms.Terms) {
	batch := lifecycle.Batch{Lane: bulk, LeasedAt: r.now}
	for id := range strings.SplitSeq(ids, "") {
		handle := r.newHandle()
		batch.Terms = append(batch.Terms, asked)
		batch.Deliveries = append(batch.Deliveries, broker.Delivery{
			Message: broker.Message{ID: id, Body: []byte("body"), Born: r.now, Stored: r.now},
			Receipt: broker.Receipt{MessageID: id, Handle: handle, First: handle}, Attempt: 1, Sequence: "s",
		})
	}
	r.machine.Received(r.now, &batch)
	r.carryOut()
}

func TestACommandThatComesWithItsJobLeavesItInLine(t *testing.T) {
	r := newRig(t, &datadriven.TestData{})
	r.inOneTurn("replay b")
	r.receiveInOrder("abc", terms.Terms{})

	r.turnByTurn("start a", "done a", "start b", "snooze b 1h", "wait 1s", "crash")

	assert.NotContains(t, r.out.String(), "offer c")
}

func TestAJobThatWasCancelledBeforeItCameLetsNoneOvertake(t *testing.T) {
	r := newRig(t, delivering)
	r.receiveInOrder("a", terms.Terms{})
	r.turnByTurn("start a", "snooze a 1h", "precancel b")

	r.receiveInOrder("abc", terms.Terms{})
	r.turnByTurn("delivered b")

	assert.NotContains(t, r.out.String(), "offer c")
}

func TestAReplayDoesNotKeepTheTurnOfTheJobThatHasItsKey(t *testing.T) {
	r := newRig(t, &datadriven.TestData{})
	r.receiveInOrder("ab", terms.Terms{Key: "k"})
	r.turnByTurn("start a", "fail a", "start b", "snooze b 1m", "replay a", "wait 2m")

	r.turnByTurn("start b", "done b")

	assert.Contains(t, r.out.String(), "a done [] by b")
}
