package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/template"
	"github.com/gantry/gantry/worker/internal/procgroup"
)

// The exit statuses with a meaning, from sysexits.h.
const (
	exitBadInput = 65
	exitTryLater = 75
)

// commandWorker runs a program for each job.
type commandWorker struct {
	program   string
	arguments []*template.Argument
	logger    *slog.Logger
}

func newCommandWorker(command []string, logger *slog.Logger) (gantry.Handler, error) {
	parsed := make([]*template.Argument, len(command))
	for i, source := range command {
		var err error
		if parsed[i], err = template.ParseArgument(source, slices.Contains(command[:i], "--")); err != nil {
			return nil, settingError(fmt.Sprintf("worker.command[%d]", i), err.Error(), "")
		}
	}
	program, _ := parsed[0].Constant()
	if _, err := exec.LookPath(program); err != nil {
		return nil, missingProgram(program, err)
	}
	if expressionInScript(command, parsed) {
		logger.Warn("worker.command puts text from messages into a shell script, where it runs as code; " +
			`pass it as an argument instead, as in [sh, -c, 'ocr "$1"', --, "{{ json.path }}"]`)
	}
	if err := procgroup.Guarded(); err != nil {
		logger.Warn("a command's children may outlive an engine that is killed", "error", err)
	}
	return &commandWorker{program: program, arguments: parsed[1:], logger: logger}, nil
}

func missingProgram(program string, err error) error {
	fix := "install it, or give its path, such as ./ocr.sh"
	name, _, hasArguments := strings.Cut(program, " ")
	switch {
	case errors.Is(err, fs.ErrPermission):
		return settingError("worker.command[0]", fmt.Sprintf("%q is not executable", program), "run chmod +x on it")
	case hasArguments:
		// What follows the space may be a secret.
		program, fix = name+" ...", "no shell is involved, so give the program and each argument as an item of its own"
	}
	return settingError("worker.command[0]", fmt.Sprintf("cannot find the program %q", program), fix)
}

var (
	shellName  = regexp.MustCompile(`^(ba|da|a|k|z)?sh$`)
	scriptFlag = regexp.MustCompile(`^-[a-z]*c$`)
)

// expressionInScript spots the one place where no escaping can keep text from
// being code: the script of "sh -c".
func expressionInScript(command []string, parsed []*template.Argument) bool {
	flag := slices.IndexFunc(command, scriptFlag.MatchString)
	if !shellName.MatchString(filepath.Base(command[0])) || flag < 0 || flag+1 == len(command) {
		return false
	}
	_, constant := parsed[flag+1].Constant()
	return !constant
}

// Handle returns once the command and all its children are gone.
func (w *commandWorker) Handle(ctx context.Context, job *gantry.Job) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	arguments, err := w.render(job)
	if err != nil {
		return gantry.Fail(err)
	}
	scratch, err := os.MkdirTemp("", "gantry-job-")
	if err != nil {
		return gantry.Busy(fmt.Errorf("cannot make a temporary folder for %s: %w", w.program, err))
	}
	defer w.remove(scratch)

	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	result := &resultSink{result: job.Result(), onError: abort}
	var stderr tail
	err = procgroup.Run(ctx, procgroup.Command{
		Program:   w.program,
		Arguments: arguments,
		Env: append(os.Environ(),
			"GANTRY_JOB_ID="+job.ID, "GANTRY_LANE="+job.Lane, "GANTRY_ATTEMPT="+strconv.Itoa(job.Attempt),
			"TMPDIR="+scratch, "TMP="+scratch, "TEMP="+scratch),
		Stdin:   job.Body,
		Stdout:  result,
		Stderr:  &stderr,
		Scratch: scratch,
	})
	if err == nil || result.err != nil {
		return result.err
	}
	return w.outcome(ctx, err, stderr.suffix())
}

func (w *commandWorker) render(job *gantry.Job) ([]string, error) {
	if strings.ContainsRune(job.ID, 0) {
		return nil, errors.New("the message's id holds a NUL byte, so no environment variable can carry it")
	}
	scope := template.NewScope(job)
	arguments := make([]string, len(w.arguments))
	for i, argument := range w.arguments {
		var err error
		if arguments[i], err = argument.Render(scope); err != nil {
			return nil, fmt.Errorf("worker.command[%d]: %w", i+1, err)
		}
	}
	return arguments, nil
}

func (w *commandWorker) outcome(ctx context.Context, err error, stderr string) error {
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case errors.Is(err, syscall.E2BIG):
		return gantry.Fail(fmt.Errorf("the job's values are too long to be arguments of %s; have it read the body from standard input", w.program))
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOEXEC):
		return gantry.Busy(fmt.Errorf("%w: cannot start %s: %w; if it is a script, check its #! line and that its lines do not end in CRLF",
			gantry.ErrMisconfigured, w.program, err))
	case !exited:
		return gantry.Busy(fmt.Errorf("cannot start %s: %w", w.program, err))
	}
	ended := fmt.Errorf("%s ended with %w%s", w.program, exit, stderr)
	switch {
	case exit.ExitCode() == exitBadInput:
		return gantry.Fail(ended)
	case exit.ExitCode() == exitTryLater:
		return gantry.Busy(ended)
	case ctx.Err() != nil:
		return fmt.Errorf("%s was killed: %w%s", w.program, context.Cause(ctx), stderr)
	default:
		return ended
	}
}

func (w *commandWorker) remove(scratch string) {
	if err := os.RemoveAll(scratch); err != nil {
		w.logger.Warn("cannot remove a command's temporary folder", "error", err)
	}
}
