//go:build !race

package simulation

const defaultSchedules = 8000
