package main

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/gantrytest"
)

func settings(t *testing.T) config.Config {
	t.Helper()
	loaded, err := config.Load("gantry.yaml")
	require.NoError(t, err)
	return loaded
}

func TestUrgentJobWaitsForOnePageAtMost(t *testing.T) {
	var parsed []string
	slow := &Parser{parse: func(_ context.Context, page string) error {
		time.Sleep(time.Minute) // on the fake clock
		parsed = append(parsed, page)
		return nil
	}}

	gantrytest.Run(t, settings(t), slow, func(t *testing.T, kit *gantrytest.Kit) {
		bulk := kit.Submit("bulk", "one\ftwo\fthree\f")
		kit.Advance(90 * time.Second)
		urgent := kit.Submit("urgent", "chat")

		assert.InDelta(t, 30, kit.Await(urgent).Waited.Seconds(), 1)
		assert.Equal(t, 1, kit.Await(bulk).Preemptions)
		assert.Equal(t, 1, kit.Job(bulk).Attempts, "stepping aside spends no attempt")
		assert.Equal(t, []string{"one", "two", "chat", "three"}, parsed)
	})
}

func TestRetryResumesAtThePageThatFailed(t *testing.T) {
	var tried []string
	flaky := &Parser{parse: func(_ context.Context, page string) error {
		if tried = append(tried, page); len(tried) == 2 {
			return errors.New("out of memory")
		}
		return nil
	}}

	gantrytest.Run(t, settings(t), flaky, func(t *testing.T, kit *gantrytest.Kit) {
		job := kit.Await(kit.Submit("bulk", "one\ftwo\fthree\f"))

		assert.Equal(t, gantry.StateDone, job.State)
		assert.Equal(t, 2, job.Attempts)
		assert.Equal(t, []string{"one", "two", "two", "three"}, tried)
	})
}

func TestRetriesBackOffAndEndInADeadLetter(t *testing.T) {
	broken := &Parser{parse: func(context.Context, string) error { return errors.New("out of memory") }}

	gantrytest.Run(t, settings(t), broken, func(t *testing.T, kit *gantrytest.Kit) {
		job := kit.Await(kit.Submit("bulk", "one"))

		assert.Equal(t, gantry.StateDead, job.State)
		assert.Contains(t, job.Error, "out of memory")
		require.Len(t, job.Starts, 4)
		for i, seconds := range []float64{1, 2, 4} {
			assert.InEpsilon(t, seconds, job.Starts[i+1].Sub(job.Starts[i]).Seconds(), 0.25, "waits have a little jitter")
		}
	})
}

// A job made by hand needs no engine.
func ExampleNewParser() {
	_ = NewParser().Handle(context.Background(), &gantry.Job{Body: []byte("one page\fand then another\f")})
	// Output:
	// 2 words
	// 3 words
}
