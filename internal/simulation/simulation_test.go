package simulation

import (
	"flag"
	"maps"
	"slices"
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

const mostFailures = 60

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
	for _, path := range slices.Sorted(maps.Keys(reached)) {
		t.Logf("%8d  %s", reached[path], path)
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
