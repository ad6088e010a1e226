package procgroup

import (
	"bytes"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// dieWithParent covers the moment before the guard knows the group's id.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }

// members lists a session's processes. It is not ok without /proc.
func members(session int) (pids []int, ok bool) {
	processes, err := os.ReadDir("/proc")
	for _, process := range processes {
		pid, err := strconv.Atoi(process.Name())
		if err != nil {
			continue
		}
		if id, err := unix.Getsid(pid); err == nil && id == session {
			pids = append(pids, pid)
		}
	}
	return pids, err == nil && len(processes) > 0
}

// otherGroups lists the process groups that a session's children have made, as timeout(1) does.
func otherGroups(session int) (groups []int) {
	pids, _ := members(session)
	for _, pid := range pids {
		if group, err := unix.Getpgid(pid); err == nil && group != session {
			groups = append(groups, group)
		}
	}
	return groups
}

// killSurvivors kills what is left of a session, and reports whether anything was.
func killSurvivors(session int) bool {
	pids, ok := members(session)
	if !ok {
		return unix.Kill(-session, unix.SIGKILL) == nil
	}
	found := false
	for _, pid := range pids {
		_ = unix.Kill(pid, unix.SIGKILL)
		found = isRunning(strconv.Itoa(pid)) || found
		// Orphans fall to the engine when it is a container's first process.
		if reaped, _ := unix.Wait4(pid, nil, unix.WNOHANG, nil); reaped == pid {
			found = true // Its own dead children have just fallen to the engine too.
		}
	}
	return found
}

// isRunning does not count a zombie: in a container, nobody may ever reap it.
func isRunning(pid string) bool {
	stat, err := os.ReadFile("/proc/" + pid + "/stat") //nolint:gosec // The id comes from /proc.
	if err != nil {
		return false
	}
	const state, threads = 0, 17 // of the fields after the program's name
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= threads {
		return false
	}
	// A process shows as a zombie as soon as its first thread has ended.
	ended := string(fields[state]) == "Z" || string(fields[state]) == "X"
	return !ended || string(fields[threads]) != "1" && string(fields[threads]) != "0"
}
