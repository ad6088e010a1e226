// Package simulation holds only tests. They drive the real lifecycle and
// schedule machines through random schedules of work and faults, and check the
// engine's promises after every step.
//
// A schedule runs on one goroutine and a virtual clock, and follows from its
// seed alone. Around the machines are models of the actors, of RocketMQ, of the
// workers, of the callback and of the ledger. On some seeds the SQL ledger
// answers instead, and must agree with its model.
//
//	go test ./internal/simulation                                 # a few thousand seeds
//	go test ./internal/simulation -schedules 100000 -from 5000    # more, and others
//	go test ./internal/simulation -run TestSchedules -seed 42 -v  # one, with its trace
package simulation
