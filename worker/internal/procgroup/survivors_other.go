//go:build unix && !linux

package procgroup

import "syscall"

// dieWithParent has no means here; the guard does it all.
func dieWithParent(*syscall.SysProcAttr) {}

// killSurvivors kills what is left of a group, and reports whether anything was.
func killSurvivors(group int) bool { return syscall.Kill(-group, syscall.SIGKILL) == nil }

// otherGroups cannot be found without Linux's /proc.
func otherGroups(int) []int { return nil }
