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
//
//	offer LANE JOB..., suspect JOB, move JOB LANE, dismiss JOB, expect LANE, empty LANE
//	OUTCOME JOB [interrupted] [attached] [own] [1s], checkpoint JOB, advanced JOB
//	inherit SLOTS, heir JOB, afresh JOB (without its task), wait 1s, idle, halt
//
// The targets are A, B and C.
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			settings := schedule.Settings{Lanes: 3, Slots: 1, Cooldown: time.Minute}
			preempt := string(config.PreemptYield)
			d.MaybeScanArgs(t, "slots", &settings.Slots)
			d.MaybeScanArgs(t, "targets", &settings.Targets)
			d.MaybeScanArgs(t, "preempt", &preempt)
			settings.Preempt = config.Preempt(preempt)
			s := &script{t: t, showsTargets: settings.Targets > 1, scheduler: schedule.New[string](settings), now: time.Unix(0, 0), jobs: map[string]schedule.Job[string]{}, slots: map[string]int{}}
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
	t            *testing.T
	scheduler    *schedule.Scheduler[string]
	now          time.Time
	jobs         map[string]schedule.Job[string]
	slots        map[string]int
	said         []string
	showsTargets bool
	out          strings.Builder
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
			s.scheduler.Offer(s.job(name, words[1]))
		}
	case "suspect", "heir":
		job := s.job(words[1], "bulk")
		if job.Suspect = job.Suspect || verb == "suspect"; verb == "heir" {
			job.Task = schedule.Task{Exists: true, Inherited: true}
		}
		s.jobs[words[1]] = job
	case "afresh":
		job := s.jobs[words[1]]
		job.Task = schedule.Task{}
		s.jobs[words[1]] = job
	case "inherit":
		count, err := strconv.Atoi(words[1])
		require.NoError(s.t, err)
		s.scheduler.CloseSlots(s.now, count)
	case "move":
		s.scheduler.Move(s.jobs[words[1]].Lane, s.jobs[words[1]].Seq, slices.Index(laneNames, words[2]))
	case "dismiss":
		s.scheduler.Dismiss(s.jobs[words[1]].Seq)
	case "advanced":
		if s.scheduler.Advanced(s.slot(words[1])) {
			s.say("breaker closes")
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
		s.finish(words[1], s.ending(verb, words[2:]))
	}
}

func (s *script) job(name, lane string) schedule.Job[string] {
	if _, known := s.jobs[name]; !known {
		s.jobs[name] = schedule.Job[string]{Seq: uint64(len(s.jobs) + 1), Lane: slices.Index(laneNames, lane), Work: name}
	}
	return s.jobs[name]
}

func (s *script) ending(outcome string, options []string) schedule.Ending {
	ending := schedule.Ending{Outcome: gantry.Outcome(outcome)}
	flags := map[string]*bool{"interrupted": &ending.Interrupted, "attached": &ending.Attached, "own": &ending.OwnFault}
	for _, option := range options {
		if flag, ok := flags[option]; ok {
			*flag = true
		} else {
			ending.Wait = s.duration(option)
		}
	}
	return ending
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

func (s *script) nameIn(slot int) string {
	for name, taken := range s.slots {
		if taken == slot {
			return name
		}
	}
	return "nobody"
}

func (s *script) move(verb string, move schedule.Move) {
	name := s.nameIn(move.From)
	s.slots[name] = move.To
	s.say("%s %s", verb, name)
}

func (s *script) start(name string, slot int) {
	s.slots[name] = slot
	if s.showsTargets {
		name += fmt.Sprintf(" at %c", 'A'+s.scheduler.TargetOf(slot))
	}
	if s.scheduler.Rejoined(slot) {
		name += " in its closed slot"
	}
	s.say("start %s", name)
}

func (s *script) release() bool {
	if move, ok := s.scheduler.Thaw(s.now); ok {
		s.move("thaw", move)
	} else if job, slot, ok := s.scheduler.Start(s.now); ok {
		s.start(job.Work, slot)
	} else if slot, ok := s.scheduler.Cancel(); ok {
		s.say("cancel %s", s.nameIn(slot))
	} else if move, ok := s.scheduler.Freeze(s.now); ok {
		s.move("freeze", move)
	} else {
		return false
	}
	return true
}

func (s *script) dispatch() {
	for s.release() {
		require.Less(s.t, len(s.said), 100, "the parser goes round in circles after:\n%s", &s.out)
	}
	if wake := s.scheduler.Wake(s.now); !wake.IsZero() {
		s.say("wake in %s", wake.Sub(s.now))
	}
}
