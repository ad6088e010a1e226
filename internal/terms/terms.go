// Package terms reads from a message when its job is due, when it expires, and
// its key.
package terms

import "time"

// Terms are what a producer asks of a job. Zero fields ask nothing.
type Terms struct {
	Due     time.Time
	Expires time.Time
	Key     string
	// Err says why the terms cannot be read, which dead-letters the job.
	Err error
}
