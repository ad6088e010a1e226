package rocketmqtest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// keeperLoop runs one command of the script per line of input. The input ends
// when this process does, even by SIGKILL, and that takes the servers down.
const keeperLoop = `
trap '"$0" kill >/dev/null 2>&1; rm -rf "$1"' EXIT
trap 'exit 1' TERM HUP PIPE
while read -r -a command; do
	output=$("$0" "${command[@]}" 2>&1 </dev/null)
	printf '%d %s\0' $? "$output"
done`

// startDir is read at once, because a test may change the working directory.
var startDir, _ = os.Getwd()

// keeper is the process that owns a server's JVMs.
type keeper struct {
	mu       sync.Mutex
	process  *exec.Cmd
	commands io.WriteCloser
	answers  *bufio.Reader
}

func startKeeper(dir string, environment []string) (*keeper, error) {
	script, err := findScript()
	if err != nil {
		return nil, err
	}
	// In a session of its own it survives a signal to our process group, and cleans up.
	process := exec.Command("setsid", "--wait", "bash", "-c", keeperLoop, script, dir) //nolint:gosec // The script is the project's own.
	process.Env = environment
	commands, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := process.Start(); err != nil {
		return nil, err
	}
	return &keeper{process: process, commands: commands, answers: bufio.NewReader(answers)}, nil
}

func (k *keeper) run(command string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if _, err := fmt.Fprintln(k.commands, command); err != nil {
		return fmt.Errorf("rocketmq %s: %w", command, err)
	}
	answer, err := k.answers.ReadString(0)
	if err != nil {
		return fmt.Errorf("rocketmq %s: %w", command, err)
	}
	if status, output, _ := strings.Cut(strings.TrimSuffix(answer, "\x00"), " "); status != "0" {
		return fmt.Errorf("rocketmq %s: exit status %s: %s", command, status, output)
	}
	return nil
}

func (k *keeper) stop() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	return errors.Join(k.commands.Close(), k.process.Wait())
}

func findScript() (string, error) {
	for dir := startDir; ; dir = filepath.Dir(dir) {
		script := filepath.Join(dir, "scripts", "rocketmq")
		if _, err := os.Stat(script); err == nil {
			return script, nil
		}
		if dir == filepath.Dir(dir) {
			return "", fmt.Errorf("no scripts/rocketmq in %s or above it", startDir)
		}
	}
}
