package ledger

// DueBetween counts the jobs on a lane's Backlog from one Seq up to, and without, another.
func (l *Ledger) DueBetween(lane int, from, until uint64) (jobs int, err error) {
	_, err = l.oneRow([]any{&jobs}, `SELECT count(*) FROM jobs WHERE lane = ? AND wake_at = 0 AND seq >= ? AND seq < ?`, l.laneIDs[lane], from, until)
	return jobs, err
}
