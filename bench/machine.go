package main

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"syscall"
	"time"

	"github.com/gantry/gantry/internal/rocketmqtest"
)

// cpuTime is what this process has used so far. The broker's is not part of it.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for wrong arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func loadAverage() string { return findInFile("/proc/loadavg", `^(\S+)`) }

func describeSetup(server *rocketmqtest.Server, loadBefore string) string {
	broker := "No RocketMQ"
	if server != nil {
		chosen := server.Options()
		broker = fmt.Sprintf("RocketMQ %s, %s mode, %d broker(s)", chosen.Version, chosen.Mode, chosen.Brokers)
	}
	return fmt.Sprintf("%s; %s; %d cores of %s; load %s before the start", broker, runtime.Version(),
		runtime.NumCPU(), findInFile("/proc/cpuinfo", `model name\s*: (.+)`), loadBefore)
}

func findInFile(path, pattern string) string {
	text, _ := os.ReadFile(path) //nolint:gosec // The paths are constants.
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return "unknown"
}
