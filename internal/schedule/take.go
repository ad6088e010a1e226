package schedule

import "slices"

// Want counts a worker that has come for jobs of some lanes, or with -1 one that has left.
// With Settings.Take, a job starts only while a worker wants its lane.
func (s *Scheduler[W]) Want(lanes []bool, change int) {
	for i, wanted := range lanes {
		if wanted {
			s.lanes[i].takers += change
		}
	}
}

// Taken notes which lanes the worker in a slot will come back for.
func (s *Scheduler[W]) Taken(slotIndex int, lanes []bool) { s.slots[slotIndex].serves = lanes }

// hasWorker reports whether a worker waits for a lane's jobs, or is kept from them by another lane's.
func (s *Scheduler[W]) hasWorker(lane int) bool {
	return s.lanes[lane].takers > 0 ||
		slices.ContainsFunc(s.slots, func(run slot[W]) bool { return run.serves != nil && run.serves[lane] && run.job.Lane != lane })
}

// helps reports whether a lane's job could start if the run stepped aside.
func (s *Scheduler[W]) helps(run *slot[W], lane int) bool {
	return run.serves == nil || run.serves[lane] || s.lanes[lane].takers > 0
}
