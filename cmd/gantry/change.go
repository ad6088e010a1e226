package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/engine"
)

// changeFlags are those of a command that changes jobs. The command's name is
// that of the API's action.
type changeFlags struct {
	// usual are the states that a selection covers without --state, in the order
	// in which they are changed. Those in onRequest must be named.
	usual, onRequest []gantry.State
	// done is the action in the past tense.
	done string

	selector     selector
	target       string
	dryRun, json bool
	engine       clientFlags
}

func newCancelCommand() *cobra.Command {
	given := &changeFlags{
		// Running jobs come last, so that their slots do not go to the others.
		usual:     []gantry.State{gantry.StateQueued, gantry.StateRetrying, gantry.StateDelayed, gantry.StateRunning},
		onRequest: []gantry.State{gantry.StateDead, gantry.StateDelivering},
		done:      "Cancelled",
	}
	return given.command("cancel", "Cancel jobs, remove dead letters, or give up deliveries", `  gantry cancel --lane bulk --state delayed --dry-run
  gantry cancel --state dead --error "no such file"`)
}

func newRetryCommand() *cobra.Command {
	given := &changeFlags{
		usual:     []gantry.State{gantry.StateDead},
		onRequest: []gantry.State{gantry.StateCancelled, gantry.StateExpired, gantry.StateRetrying, gantry.StateDelayed, gantry.StateDelivering},
		done:      "Retried",
	}
	return given.command("retry", "Replay jobs that did not succeed, or run waiting ones now", `  gantry retry --state dead --since 2h
  gantry retry --state retrying --lane bulk`)
}

func newPromoteCommand() *cobra.Command {
	given := &changeFlags{
		usual:     []gantry.State{gantry.StateQueued, gantry.StateRetrying, gantry.StateDelayed},
		onRequest: []gantry.State{gantry.StateRunning},
		done:      "Promoted",
	}
	command := given.command("promote", "Move jobs to a more urgent lane", `  gantry promote --key file-7
  gantry promote --lane bulk --since 10m --to chat`)
	command.Flags().StringVar(&given.target, "to", "", "the `lane` to move them to (default: the most urgent)")
	return command
}

func (f *changeFlags) states() []gantry.State { return slices.Concat(f.usual, f.onRequest) }

func (f *changeFlags) command(name, short, example string) *cobra.Command {
	command := &cobra.Command{
		Use:   name + " (ID... | --state STATE | --lane LANE | --key KEY | --since TIME | --error TEXT)",
		Short: short,
		Long: short + `.

Name the jobs by id, or choose them with flags, which must all match. Flags do not
reach other producers' backlog at the broker. Without --state they choose only jobs that are:
` + strings.Join(stateNames(f.usual), ", ") + ".",
		Example: example,
		RunE:    f.run,

		ValidArgsFunction: jobsIn(f.states()...).all,
	}
	f.selector.register(command, f.states())
	flags := command.Flags()
	flags.BoolVar(&f.dryRun, "dry-run", false, "list the jobs, and change nothing")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	f.engine.register(flags)
	return command
}

func (f *changeFlags) run(command *cobra.Command, ids []string) error {
	if err := f.check(command, ids); err != nil {
		return err
	}
	api, err := f.engine.client()
	if err != nil {
		return err
	}
	ctx := command.Context()
	if f.target != "" {
		// A misspelt lane is then reported once, and by a dry run too.
		if _, err := api.jobs(ctx, queryOf(map[string]string{"lane": f.target, "if_state": f.selector.state}), 1); err != nil {
			return err
		}
	}
	var jobs []engine.JobStatus
	if len(ids) == 0 {
		if jobs, err = f.choose(ctx, api); err != nil {
			return err
		}
	}
	switch {
	case f.dryRun && len(ids) > 0:
		jobs, err = forEach(ids, func(id string) (engine.JobStatus, error) { return api.job(ctx, id, 0) })
	case !f.dryRun:
		for _, job := range jobs {
			ids = append(ids, inLane(job.ID, job.Lane))
		}
		query := queryOf(map[string]string{"lane": f.target})
		jobs, err = forEach(ids, func(id string) (engine.JobStatus, error) { return api.change(ctx, id, command.Name(), query) })
	}
	if err != nil && len(jobs) == 0 {
		return err
	}
	err = errors.Join(f.report(command, jobs), err)
	if !f.selector.empty() && (f.selector.state == "" && slices.Contains(f.usual, gantry.StateQueued) || f.selector.state == string(gantry.StateQueued)) {
		f.warnOfBacklogs(command, api)
	}
	return err
}

// warnOfBacklogs keeps a selection from passing for all that waits.
func (f *changeFlags) warnOfBacklogs(command *cobra.Command, api *client) {
	snapshot, _ := api.status(command.Context()) // the change is made; without a status there is only no warning
	for _, lane := range snapshot.Lanes {
		if lane.Backlog && (f.selector.lane == "" || f.selector.lane == lane.Name) {
			command.PrintErrf("Lane %s may have more messages at the broker, which flags do not reach.\n", printable(lane.Name))
		}
	}
}

func (f *changeFlags) check(command *cobra.Command, ids []string) error {
	if err := f.selector.check(command, f.states()); err != nil {
		return err
	}
	switch {
	case len(ids) == 0 && f.selector.empty():
		return usagef("name the jobs by id, or choose them with --state, --lane, --key, --since or --error")
	case len(ids) > 0 && !f.selector.empty() && command.Flags().Lookup("to") != nil:
		return usagef("give ids, or flags that choose jobs, not both; --to names the lane to move to")
	case len(ids) > 0 && !f.selector.empty():
		return usagef("give ids, or flags that choose jobs, not both")
	case slices.ContainsFunc(ids, func(id string) bool { return strings.TrimSpace(id) == "" }):
		return usagef("an id is empty")
	case command.Flags().Changed("to"):
		return refuseEmpty(command.Flags(), "to")
	default:
		return nil
	}
}

// choose lists every job before any is changed, since a replay that fails again
// would otherwise come round a second time. The oldest of a state comes first.
func (f *changeFlags) choose(ctx context.Context, api *client) ([]engine.JobStatus, error) {
	states := f.usual
	if f.selector.state != "" {
		states = []gantry.State{gantry.State(f.selector.state)}
	}
	chosen, seen := []engine.JobStatus{}, map[string]bool{}
	for _, state := range states {
		query := f.selector.query()
		query.Set("state", string(state))
		page, err := api.jobs(ctx, query, math.MaxInt)
		if err != nil {
			return nil, err
		}
		for _, job := range slices.Backward(page.Jobs) {
			if name := inLane(job.ID, job.Lane); !seen[name] {
				chosen, seen[name] = append(chosen, job), true
			}
		}
	}
	return chosen, nil
}

// forEach goes on past a job that is unknown or in the wrong state, and stops at
// any other fault, which the rest would meet too.
func forEach(ids []string, visit func(id string) (engine.JobStatus, error)) ([]engine.JobStatus, error) {
	jobs := []engine.JobStatus{}
	var faults []error
	for i, id := range ids {
		job, err := visit(strings.TrimSpace(id))
		if err == nil {
			jobs = append(jobs, job)
			continue
		}
		faults = append(faults, fmt.Errorf("job %s: %w", printable(id), err))
		if left := len(ids) - i - 1; left > 0 && !failedWith(err, http.StatusNotFound, http.StatusConflict) {
			faults = append(faults, fmt.Errorf("stopped there, with %s not tried", counted(left)))
			break
		}
	}
	return jobs, errors.Join(faults...)
}

func (f *changeFlags) report(command *cobra.Command, jobs []engine.JobStatus) error {
	switch {
	case f.json:
		return printJSON(command.OutOrStdout(), engine.JobPage{Jobs: jobs})
	case len(jobs) == 0 && f.selector.state == "":
		command.PrintErrf("No jobs match. Without --state, %s chooses only those that are: %s.\n", command.Name(), strings.Join(stateNames(f.usual), ", "))
		return nil
	case len(jobs) == 0:
		command.PrintErrln("No jobs match.")
		return nil
	case f.dryRun:
		defer command.PrintErrf("Would try to %s %s. Nothing was changed.\n", command.Name(), counted(len(jobs)))
	default:
		if command.Name() == "cancel" && slices.ContainsFunc(jobs, func(job engine.JobStatus) bool { return job.State == gantry.StateRunning }) {
			defer command.PrintErrln("A job that is still running ends when its worker returns, and is not tried again.")
		}
		defer command.PrintErrf("%s %s.\n", f.done, counted(len(jobs)))
	}
	return printJobs(command.OutOrStdout(), jobs)
}
