package monitor_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/monitor"
)

func TestAJobsTimeHasItsOwnRunsAndNoOutage(t *testing.T) {
	m, now := monitor.New([]string{"bulk"}), time.Now()
	for _, kind := range []gantry.EventKind{gantry.JobPostponed, gantry.JobCancelled, gantry.JobPreempted, gantry.JobDone} {
		m.Observe([]gantry.Event{{Kind: kind, Time: now, Lane: "bulk", JobID: "a", Slot: 1, Took: time.Minute}})
	}
	assert.Equal(t, 2*time.Minute, m.Habits(now, 0).JobTime)
}
