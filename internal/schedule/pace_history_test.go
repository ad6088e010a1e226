package schedule

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gantry/gantry"
)

// These tests have hours go by in which a lane or a tenant could not use its part, and then a flood.

func TestANewTenantDoesNotClaimTheTimeThatALightOneLeft(t *testing.T) {
	l := newFairLane()
	for range 1000 {
		l.offer("A")
	}
	for range 300 {
		_, slot, _ := l.Start(l.now)
		l.offer("b")
		l.now = l.now.Add(time.Minute)
		l.Finish(l.now, slot, Ending{Outcome: gantry.OutcomeDone})
		assert.Equal(t, "b", l.runOne())
	}
	order := ""
	for range 200 {
		l.offer("c")
	}
	for range 200 {
		order += l.runOne()
	}
	assert.Greater(t, strings.Count(order, "A"), 60, order)
}

// busySlots runs jobs of a minute, all in step.
type busySlots struct {
	*Scheduler[struct{}]
	now time.Time
	seq uint64
}

func newBusySlots(settings Settings) *busySlots {
	settings.Lanes = len(settings.Paces)
	return &busySlots{Scheduler: New[struct{}](settings), now: time.Unix(0, 0)}
}

func (s *busySlots) offer(count, lane int, tenant string) {
	for range count {
		s.seq++
		s.Offer(Job[struct{}]{Seq: s.seq, Lane: lane, Tenant: tenant})
	}
}

// fill returns the slots of the jobs that it has started, by tenant.
func (s *busySlots) fill() map[string][]int {
	slots := map[string][]int{}
	for job, slot, ok := s.Start(s.now); ok; job, slot, ok = s.Start(s.now) {
		slots[job.Tenant] = append(slots[job.Tenant], slot)
	}
	return slots
}

func (s *busySlots) finish(slots []int) {
	s.now = s.now.Add(time.Minute)
	for _, slot := range slots {
		s.Finish(s.now, slot, Ending{Outcome: gantry.OutcomeDone})
	}
}

// play returns how many jobs of tenant A start in so many minutes.
func (s *busySlots) play(minutes int) (starts int) {
	for range minutes {
		slots := s.fill()
		starts += len(slots["A"])
		s.finish(append(slots["A"], slots["b"]...))
	}
	return starts
}

func TestATrickleSavesUpNoTime(t *testing.T) {
	for lane, paces := range [][]Pace{{{Fair: true}}, {{}, {Share: 0.5}}} {
		s := newBusySlots(Settings{Slots: 8, Paces: paces})
		s.offer(1, lane, "b")
		last := s.fill()["b"]
		s.offer(10_000, 0, "A")
		// One or two jobs of b are always running.
		for range 600 {
			s.offer(1, lane, "b")
			slots := s.fill()
			s.finish(append(slots["A"], last...))
			last = slots["b"]
		}
		s.offer(10_000, lane, "b")
		s.finish(last)
		assert.InDelta(t, 4*60, s.play(60), 20, "in lane %d", lane)
	}
}

func TestALaneThatNoWorkerTakesSavesUpNoTime(t *testing.T) {
	s := newBusySlots(Settings{Slots: 1, Take: true, Paces: []Pace{{}, {Share: 0.1}}})
	s.offer(1000, 0, "A")
	s.offer(1000, 1, "b")
	s.Want([]bool{true, false}, +1)
	s.play(600)
	s.Want([]bool{true, true}, +1)
	assert.InDelta(t, 54, s.play(60), 1)
}

func TestALaneEarnsItsShareWhileItsWorkerIsBusy(t *testing.T) {
	s, both, starts := newBusySlots(Settings{Slots: 1, Take: true, Paces: []Pace{{}, {Share: 0.1}}}), []bool{true, true}, 0
	s.offer(1000, 0, "A")
	s.offer(1000, 1, "b")
	for range 100 {
		s.Want(both, +1)
		job, slot, _ := s.Start(s.now)
		s.Taken(slot, both)
		s.Want(both, -1)
		assert.Empty(t, s.fill())
		s.finish([]int{slot})
		starts += job.Lane
	}
	assert.InDelta(t, 10, starts, 1)
}
