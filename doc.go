// Package gantry holds what the author of a handler needs: the [Job], the
// [Handler], the outcomes that a handler can return, and the engine's events.
//
// Run a handler with package app (fx) or package engine (plain constructors),
// and test it with package gantrytest.
package gantry
