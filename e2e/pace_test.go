//go:build rocketmq

package e2e

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/rocketmqtest"
)

// newFirstFlavourScene starts a parallel test of what does not depend on the server's version or mode.
func newFirstFlavourScene(t *testing.T) *scene {
	t.Helper()
	if options, err := rocketmqtest.FromEnv(); err == nil && !options.IsDefault() {
		t.Skip("one flavour of RocketMQ is enough")
	}
	t.Parallel()
	return newScene(t)
}

func TestASmallTenantOvertakesALargeBacklog(t *testing.T) {
	const large, small = 5000, 5
	s := newFirstFlavourScene(t)
	s.flood(s.bulk, "large", large)
	s.flood(s.bulk, "small", small)
	worker := s.runFairly(large+small, map[string]time.Duration{"large": 250 * time.Millisecond, "small": 250 * time.Millisecond})

	_, jobs := worker.until("small", small)
	t.Logf("the small tenant's last job was number %d", jobs+1)
	assert.LessOrEqual(t, jobs+1, 14)
}

func TestTenantsGetTheSameTimeHoweverLongTheirJobsTake(t *testing.T) {
	const quick, slow = 300, 13
	s := newFirstFlavourScene(t)
	s.flood(s.bulk, "quick", quick)
	s.flood(s.bulk, "slow", slow)
	worker := s.runFairly(quick+slow, map[string]time.Duration{"quick": 30 * time.Millisecond, "slow": 300 * time.Millisecond})

	part, jobs := worker.until("slow", slow)
	t.Logf("the slow tenant had %.1f%% of the time of %d jobs", 100*part, jobs)
	assert.InDelta(t, 0.5, part, 0.05, "taking turns would give it 91%")
}

func TestAShareHoldsUnderASteadyUrgentLoad(t *testing.T) {
	const bulk = 16
	s := newFirstFlavourScene(t)
	s.flood(s.urgent, "urgent", 1000)
	s.flood(s.bulk, "bulk", 2*bulk)
	s.bulk.Share = 0.1
	// A tenth of the jobs would be a fifth of the time.
	worker := &timekeeper{t: t, jobTimes: map[string]time.Duration{"urgent": 25 * time.Millisecond, "bulk": 55 * time.Millisecond}}
	startEngine(t, s.settings(), worker)

	part, jobs := worker.until("bulk", bulk)
	t.Logf("the bulk lane had %.1f%% of the time of %d jobs", 100*part, jobs)
	assert.InDelta(t, 0.1, part, 0.02)
}

// flood sends one body many times, from several goroutines.
func (s *scene) flood(lane config.Lane, body string, count int) {
	s.t.Helper()
	var (
		begun   atomic.Int64
		sending sync.WaitGroup
	)
	for range 8 {
		sending.Go(func() {
			for begun.Add(1) <= int64(count) {
				if _, err := s.trySend(lane, body); !assert.NoError(s.t, err) {
					return
				}
			}
		})
	}
	sending.Wait()
}

// runFairly starts an engine whose bulk jobs name their tenant in the body. Real jobs take
// longer than filling the look-ahead does, so here an urgent one keeps the slot for that long.
func (s *scene) runFairly(backlog int, jobTimes map[string]time.Duration) *timekeeper {
	s.t.Helper()
	s.bulk.FairBy, s.bulk.Lookahead = "{{ body }}", backlog
	s.send(s.urgent, "urgent")
	worker, filled := &timekeeper{t: s.t, jobTimes: jobTimes}, make(gate)
	engine := startEngine(s.t, s.settings(), gantry.HandlerFunc(func(ctx context.Context, job *gantry.Job) error {
		if job.Lane == s.urgent.Name {
			return filled.hold(ctx, run{})
		}
		return worker.Handle(ctx, job)
	}))
	eventually(s.t, "the look-ahead to fill", func() bool {
		return engine.Snapshot().Lanes[1].Queued+len(worker.spans.all()) >= backlog
	})
	filled.open()
	return worker
}

// timekeeper is a worker whose jobs last as long as their body says. It notes
// how long they really took, which on a busy machine is longer.
type timekeeper struct {
	t        *testing.T
	jobTimes map[string]time.Duration
	spans    journal[span]
}

type span struct {
	body string
	took time.Duration
}

func (k *timekeeper) Handle(_ context.Context, job *gantry.Job) error {
	started := time.Now()
	time.Sleep(k.jobTimes[string(job.Body)])
	k.spans.add(span{string(job.Body), time.Since(started)})
	return nil
}

// until waits for the nth job with that body, and returns the body's part of the time of all
// the jobs before it. At that point the engine has made up for any that overran.
func (k *timekeeper) until(body string, nth int) (part float64, jobs int) {
	k.t.Helper()
	k.spans.await(k.t, "jobs of "+body, nth, func(s span) bool { return s.body == body })
	var own, all time.Duration
	jobs = slices.IndexFunc(k.spans.all(), func(s span) bool {
		if s.body == body {
			if nth--; nth == 0 {
				return true
			}
			own += s.took
		}
		all += s.took
		return false
	})
	require.Positive(k.t, jobs)
	return own.Seconds() / all.Seconds(), jobs
}
