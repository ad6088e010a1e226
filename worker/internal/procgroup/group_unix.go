//go:build unix

package procgroup

import (
	"fmt"
	"io"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

const shell = "/bin/sh"

// guardScript reads a group's id, and then waits for the end of its input, which
// the kernel brings about however the engine dies. The loops find children that
// made a process group of their own, as timeout(1) does, or a session; they need Linux's /proc.
const guardScript = `trap '' HUP INT TERM
scratch=$1 mark=$2
read -r group || exit
read -r _
kill -s KILL -- "-$group"
for stat in /proc/[0-9]*/stat; do
	read -r fields <"$stat" || continue
	set -- ${fields##*) }
	[ "$4" = "$group" ] && kill -s KILL -- "-$3"
done
for environment in $(grep -lszxF -e "$mark" /proc/[0-9]*/environ); do
	read -r fields <"${environment%/*}/stat" || continue
	set -- ${fields##*) }
	kill -s KILL -- "-$3"
done
[ -z "$scratch" ] || rm -rf -- "$scratch"`

// Guarded returns nil if a program's children die with the calling process,
// and otherwise the reason why they may not.
func Guarded() error { return findShell() }

var findShell = sync.OnceValue(func() error {
	_, err := exec.LookPath(shell)
	return err
})

// group is a session, and its first process group. Both have the program's id.
type group struct {
	id   int
	mark string
	// born is when the program started, in the system's own units.
	born uint64
	// dying holds the processes that were killed and are not gone yet.
	dying []int
	// guard is nil on a system with no shell.
	guard      *exec.Cmd
	guardInput io.Writer
}

func start(process *exec.Cmd, scratch string) (*group, error) {
	g := &group{mark: markOf(scratch)}
	if Guarded() == nil {
		if err := g.startGuard(scratch); err != nil {
			return nil, fmt.Errorf("cannot start its guard: %w", err)
		}
	}
	// A session of its own also keeps the terminal's Ctrl-C from the program,
	// so that it can finish while the engine drains.
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	dieWithParent(process.SysProcAttr)
	if err := process.Start(); err != nil {
		g.release()
		return nil, err
	}
	g.id = process.Process.Pid
	if g.guard != nil {
		_, _ = fmt.Fprintln(g.guardInput, g.id)
	}
	g.born = startTime(g.id)
	return g, nil
}

func (g *group) startGuard(scratch string) (err error) {
	g.guard = exec.Command(shell, "-c", guardScript, "gantry-guard", scratch, g.mark) //nolint:gosec,noctx // The script is constant, and must outlive any context.
	// Outside the engine's group, it survives a signal to all of that group.
	g.guard.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if g.guardInput, err = g.guard.StdinPipe(); err != nil {
		return err
	}
	return g.guard.Start()
}

func (g *group) kill() { _ = syscall.Kill(-g.id, syscall.SIGKILL) }

// Freeze stops the session. A process cannot refuse that.
func (g *group) Freeze() { g.signalAll(syscall.SIGSTOP) }

// Thaw continues the session.
func (g *group) Thaw() { g.signalAll(syscall.SIGCONT) }

// signalAll signals whole process groups, which no fork can slip past.
func (g *group) signalAll(signal syscall.Signal) {
	_ = syscall.Kill(-g.id, signal)
	for _, other := range g.otherGroups() {
		_ = syscall.Kill(-other, signal)
	}
}

// killAndWait polls, since only a parent is told of a process's end.
func (g *group) killAndWait() {
	g.kill()
	for pause := 100 * time.Microsecond; g.killSurvivors(); pause = min(2*pause, 100*time.Millisecond) {
		time.Sleep(pause)
	}
}

// release dismisses the guard. It is killed before its input closes, so that it
// never signals an id that another process may have by then.
func (g *group) release() {
	if g.guard != nil {
		_ = g.guard.Process.Kill()
		_ = g.guard.Wait()
	}
}
