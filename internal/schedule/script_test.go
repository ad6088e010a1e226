package schedule_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/schedule"
)

// TestScripts plays the files in testdata. After each line it does what the
// parser would, and prints it. Run with -rewrite to update the transcripts.
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			settings := schedule.Settings{Lanes: 3, Slots: 1, Cooldown: time.Minute}
			preempt := string(config.PreemptYield)
			d.MaybeScanArgs(t, "slots", &settings.Slots)
			d.MaybeScanArgs(t, "preempt", &preempt)
			settings.Preempt = config.Preempt(preempt)
			s := &script{t: t, scheduler: schedule.New[string](settings), now: time.Unix(0, 0), jobs: map[string]schedule.Job[string]{}, slots: map[string]int{}}
			for line := range strings.Lines(d.Input) {
				fmt.Fprint(&s.out, strings.TrimSpace(line))
				s.said = nil
				s.play(strings.Fields(line))
				s.dispatch()
				if len(s.said) > 0 {
					fmt.Fprint(&s.out, "  => ", strings.Join(s.said, "; "))
				}
				fmt.Fprintln(&s.out)
			}
			return s.out.String()
		})
	})
}

var laneNames = []string{"urgent", "normal", "bulk"}

type script struct {
	t         *testing.T
	scheduler *schedule.Scheduler[string]
	now       time.Time
	jobs      map[string]schedule.Job[string]
	slots     map[string]int
	said      []string
	out       strings.Builder
}

func (s *script) say(format string, args ...any) {
	s.said = append(s.said, fmt.Sprintf(format, args...))
}

func (s *script) duration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	require.NoError(s.t, err)
	return d
}

func (s *script) play(words []string) {
	switch verb := words[0]; verb {
	case "offer":
		for _, name := range words[2:] {
			if _, known := s.jobs[name]; !known {
				s.jobs[name] = schedule.Job[string]{Seq: uint64(len(s.jobs) + 1), Lane: slices.Index(laneNames, words[1]), Work: name}
			}
			s.scheduler.Offer(s.jobs[name])
		}
	case "expect", "empty":
		s.scheduler.Expect(slices.Index(laneNames, words[1]), verb == "expect")
	case "checkpoint":
		s.say("yield %s", strconv.FormatBool(s.scheduler.Checkpoint(s.slot(words[1]))))
	case "wait":
		s.now = s.now.Add(s.duration(words[1]))
		s.opened(s.scheduler.Tick(s.now))
	case "idle":
		s.opened(s.scheduler.WorkerIdle(0, s.now))
	case "halt":
		s.scheduler.Halt()
	default:
		ending := schedule.Ending{Outcome: gantry.Outcome(verb)}
		if len(words) > 2 && words[2] == "interrupted" {
			ending.Interrupted = true
		} else if len(words) > 2 {
			ending.Wait = s.duration(words[2])
		}
		s.finish(words[1], ending)
	}
}

func (s *script) slot(name string) int {
	slot, running := s.slots[name]
	require.True(s.t, running, "%s is not running after:\n%s", name, &s.out)
	return slot
}

func (s *script) opened(slots []int) {
	for _, slot := range slots {
		s.say("slot %d opens", slot)
	}
}

func (s *script) finish(name string, ending schedule.Ending) {
	verdict := s.scheduler.Finish(s.now, s.slot(name), ending)
	delete(s.slots, name)
	s.jobs[name] = verdict.Job
	if verdict.Outcome != ending.Outcome {
		s.say("counts as %s", verdict.Outcome)
	}
	for _, refund := range verdict.Refunds {
		s.say("refund #%d x%d", refund.Seq, refund.Attempts)
	}
	if verdict.BreakerOpened {
		s.say("breaker opens")
	}
	if verdict.BreakerClosed {
		s.say("breaker closes")
	}
	if verdict.SlotClosed {
		s.say("slot closes")
	}
}

func (s *script) dispatch() {
	for {
		job, slot, ok := s.scheduler.Start(s.now)
		if !ok {
			break
		}
		s.slots[job.Work] = slot
		s.say("start %s", job.Work)
	}
	for slot, ok := s.scheduler.Cancel(); ok; slot, ok = s.scheduler.Cancel() {
		for name, taken := range s.slots {
			if taken == slot {
				s.say("cancel %s", name)
			}
		}
	}
	if wake := s.scheduler.Wake(s.now); !wake.IsZero() {
		s.say("wake in %s", wake.Sub(s.now))
	}
}
