//go:build !race

package simulation

const defaultSchedules = 6000
