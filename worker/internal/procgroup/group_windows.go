package procgroup

import (
	"fmt"
	"os/exec"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Guarded returns nil: Windows kills a job object's processes with its owner.
func Guarded() error { return nil }

// group is a job object.
type group struct{ job windows.Handle }

func start(process *exec.Cmd, _ string) (*group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("cannot make a job object: %w", err)
	}
	g := &group{job}
	if err := g.startInside(process); err != nil {
		g.release()
		return nil, err
	}
	return g, nil
}

func (g *group) startInside(process *exec.Cmd) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(g.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return fmt.Errorf("cannot set up a job object: %w", err)
	}
	// Its own group keeps the console's Ctrl-C from it while the engine drains.
	process.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
	if err := process.Start(); err != nil {
		return err
	}
	var assignErr error
	err := process.Process.WithHandle(func(handle uintptr) {
		assignErr = windows.AssignProcessToJobObject(g.job, windows.Handle(handle))
	})
	if err == nil {
		err = assignErr
	}
	if err != nil {
		_ = process.Process.Kill()
		_ = process.Wait()
		return fmt.Errorf("cannot put it in a job object: %w", err)
	}
	return nil
}

func (g *group) kill() { _ = windows.TerminateJobObject(g.job, 1) }

// Freeze is never called: the setting is refused on Windows.
func (g *group) Freeze() {}

// Thaw is never called either.
func (g *group) Thaw() {}

func (g *group) killAndWait() {
	for g.kill(); g.isRunning(); {
		time.Sleep(time.Millisecond)
	}
}

func (g *group) isRunning() bool {
	var accounting struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		_               [4]int64
		_               [2]uint32
		activeProcesses uint32
		_               uint32
	}
	err := windows.QueryInformationJobObject(g.job, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&accounting)), uint32(unsafe.Sizeof(accounting)), nil)
	return err == nil && accounting.activeProcesses > 0
}

func (g *group) release() { _ = windows.CloseHandle(g.job) }
