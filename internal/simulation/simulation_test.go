package simulation

import (
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	schedules = flag.Uint64("schedules", defaultSchedules, "how many schedules to run")
	firstSeed = flag.Uint64("from", 1, "the first seed")
	onlySeed  = flag.Uint64("seed", 0, "run only this seed, and print its trace")
)

const (
	mostFailures = 10
	// enoughSchedules are sure to take every one of the paths.
	enoughSchedules = 4000
)

// paths must all be taken, or the schedules prove less than they seem to. Those
// of one word are kinds of event.
var paths = []string{
	"done", "dead", "cancelled", "expired", "joined", "following", "preempted", "postponed", "snoozed", "retrying", "recovered",
	"replayed", "promoted", "lease_lapsed", "lease_trouble", "ledger_away", "ledger_back", "rescue_started", "rescue_stalled",
	"breaker_opened", "breaker_closed", "slot_closed", "slot_opened", "delivered", "undelivered",

	"a quick job touches no disk",
	"a due job is parked for want of room",
	"a job yields at a checkpoint",
	"a job resumes from a checkpoint in the ledger",
	"a job is cancelled for an urgent one",
	"a job shares the result of its key",
	"a job reaches the limit of crashes",
	"a job runs from the ledger's only copy",
	"a job runs after the ledger was lost",
	"a slot is held for a more urgent lane",
	"a queued job is recalled",
	"a running job is dismissed",
	"an operator's cancel is granted",
	"an operator's retry is granted",
	"an operator's promote is granted",
	"the breaker gives attempts back",
	"the worker computes on",
	"slots begin closed",

	"a broken target costs a job nothing",
	"a job fails through its own fault",
	"a finished slice closes the breaker",
	"a job takes over its slot after a time-out",
	"a job takes over a slot from the last engine",
	"a job is frozen",
	"a frozen job is moved",
	"a frozen job is dismissed",
	"a job finishes while it is frozen",
	"a job is thawed during a stop",
	"a delivery is parked",
	"a delivery is refused for good",
	"a stop hangs up on a delivery",
	"a message joins a job that is being delivered",
	"a dead letter is delivered again without running",

	"a lease is as long as the broker allows",
	"a stale handle is used to ack",
	"a stale handle is used to renew",
	"a copy falls to the delivery limit",
	"a copy falls to the retention",
	"a call takes effect after its engine has died",
	"a commit is made as the engine dies",
	"a stop settles",
	"a stop leaves a stuck job behind",
	"the SQL ledger is used",
	"a page of the SQL ledger is full",
}

func TestSchedules(t *testing.T) {
	if *onlySeed != 0 {
		if _, broken := simulate(options{seed: *onlySeed, trace: t.Output()}); broken != nil {
			t.Fatal(broken)
		}
		return
	}
	reached := map[string]int{}
	var steps, failures int
	for seed := *firstSeed; seed < *firstSeed+*schedules; seed++ {
		taken, broken := simulate(options{seed: seed, reached: reached})
		if steps += taken; broken != nil {
			t.Errorf("seed %d: %v\nfor its trace: go test ./internal/simulation -run TestSchedules -seed %d", seed, broken, seed)
			failures++
			require.Less(t, failures, mostFailures, "giving up")
		}
	}
	t.Logf("%d schedules, %d steps", *schedules, steps)
	if *schedules >= enoughSchedules {
		for _, path := range paths {
			t.Logf("%8d  %s", reached[path], path)
			assert.Positive(t, reached[path], "no schedule reached: %s", path)
		}
	}
}

func TestASeedAlwaysGivesTheSameSchedule(t *testing.T) {
	for seed := uint64(1); seed <= sqlEvery; seed++ {
		var first, second strings.Builder
		_, _ = simulate(options{seed: seed, trace: &first})
		_, _ = simulate(options{seed: seed, trace: &second})
		assert.Equal(t, first.String(), second.String(), "seed %d", seed)
	}
}
