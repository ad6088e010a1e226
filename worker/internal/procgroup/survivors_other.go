//go:build unix && !linux

package procgroup

import "syscall"

// dieWithParent has no means here; the guard does it all.
func dieWithParent(*syscall.SysProcAttr) {}

// killSurvivors kills what is left of a group, and reports whether anything was.
func (g *group) killSurvivors() bool { return syscall.Kill(-g.id, syscall.SIGKILL) == nil }

// otherGroups cannot be found without Linux's /proc.
func (g *group) otherGroups() []int { return nil }

func startTime(int) uint64 { return 0 }
