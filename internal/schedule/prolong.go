package schedule

import "time"

// Prolonging ends after the longer of these, so that a worker that others keep busy does not stop the engine.
const (
	longestProlonging = time.Hour
	mostCooldowns     = 4
)

// Prolong starts the cool-down of a target's closed slots afresh, since it was
// seen working. That proves nothing while other jobs are running there.
func (s *Scheduler[W]) Prolong(now time.Time, target int) {
	slots, _ := s.slotsOf(target)
	until, limit := now.Add(s.settings.Cooldown), max(longestProlonging, mostCooldowns*s.settings.Cooldown)
	for i := 0; i < len(slots) && s.targets[target].running == 0; i++ {
		if closed := &slots[i]; !closed.closedUntil.IsZero() && until.Sub(closed.closedAt) <= limit {
			closed.closedUntil = until
		}
	}
}
