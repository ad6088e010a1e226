// Package brokertest is the contract suite that every [broker.Broker] passes.
//
// It allows for what a real RocketMQ does: redelivery is seconds late, an empty
// poll takes seconds, a cancelled poll can still take the next message, and a
// topic can lie on several sources.
package brokertest

import (
	"sync"
	"testing"
	"testing/synctest"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
)

// Target is the broker under test.
type Target struct {
	// Setup runs once per case, for all cases at once. It creates the topics
	// and groups, which no other case or run uses, and returns once they can
	// be used. One of the topics may be a dead-letter topic. The settings
	// lead package pull to the same store.
	Setup func(t *testing.T, topics, groups []string) (Connect, config.Config)
	// SetupOrder comes before Setup in the cases on order. It creates a topic and a
	// group that keep the order, or skips the case. A broker that follows
	// [broker.Subscription.Order] needs none.
	SetupOrder func(t *testing.T, order config.Order, topic, group string)
	// FakeTime runs each case, Setup included, in a [synctest] bubble. It
	// suits a broker that uses no network.
	FakeTime bool
}

// PriorityLevels is the number of priorities that the suite uses, from 0.
const PriorityLevels = 4

// Connect returns a new client of the same store. The suite closes it.
type Connect func() (broker.Broker, error)

// Run runs the suite. On the real clock it takes 25 to 40 s.
func Run(t *testing.T, target Target) {
	t.Helper()
	cases := map[string]func(*scene){
		"RoundTrip":             roundTrip,
		"LargeBodies":           largeBodies,
		"InvalidMessages":       invalidMessages,
		"LimitAndMore":          limitAndMore,
		"WaitingPollWakes":      waitingPollWakes,
		"EmptyPollEnds":         emptyPollEnds,
		"Cancellation":          cancellation,
		"GroupsAreIndependent":  groupsAreIndependent,
		"TagFilter":             tagFilter,
		"SQLFilter":             sqlFilter,
		"LeaseHidesUntilLapse":  leaseHidesUntilLapse,
		"RenewalOutlastsLease":  renewalOutlastsLease,
		"RenewedThenAcked":      renewedThenAcked,
		"LapsedReceipt":         lapsedReceipt,
		"AckErrorsPerReceipt":   ackErrorsPerReceipt,
		"ReceiptsOutliveClient": receiptsOutliveClient,
		"DeadLetter":            deadLetter,
		"FIFOBacklog":           fifoBacklog,
		"FIFOAckWakesPoll":      fifoAckWakesPoll,
		"FIFOOutlivesClient":    fifoLeaseOutlivesClient,
		"FIFOLapseKeepsPlace":   fifoLapseKeepsItsPlace,
		"FIFODeadLetter":        fifoDeadLetter,
		"HighestPriorityFirst":  highestPriorityFirst,
		"ReaderSeesAllFields":   readerSeesWhatALaneGets,
		"ReaderSeeks":           readerSeeks,
		"ReaderFilters":         readerFilters,
		"ReaderCommits":         readerCommits,
		"SeekBackAndAhead":      seekBackAndAhead,
		"SeekLeavesLeases":      seekLeavesLeases,
		"SeekFreesAFIFOQueue":   seekFreesAFIFOQueue,
	}
	// The cases mostly wait, so they all run at once. With t.Parallel only as
	// many would run as there are cores.
	var running sync.WaitGroup
	for name, run := range cases {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				play := func(t *testing.T) { run(newScene(t, target, name)) }
				if target.FakeTime {
					synctest.Test(t, play)
				} else {
					play(t)
				}
			})
		})
	}
	running.Wait()
}
