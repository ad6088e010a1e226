package schedule

import "time"

// Prolong starts the cool-down of a target's closed slots afresh, since it was
// seen working. That proves nothing while other jobs are running there.
func (s *Scheduler[W]) Prolong(now time.Time, target int) {
	if s.targets[target].running > 0 {
		return
	}
	for i := target * s.settings.Slots; i < (target+1)*s.settings.Slots; i++ {
		if closed := &s.slots[i]; !closed.closedUntil.IsZero() {
			closed.closedUntil = now.Add(s.settings.Cooldown)
		}
	}
}
