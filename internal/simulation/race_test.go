//go:build race

package simulation

// The race detector slows the schedules tenfold, and one goroutine gives it little to find.
const defaultSchedules = 100
