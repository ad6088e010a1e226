package main

import (
	"cmp"
	"io"
	"math"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/engine"
)

// How many characters of these a list shows.
const (
	listedKey   = 32
	listedError = 72
)

type jobsFlags struct {
	selector  selector
	limit     int
	all, json bool
	engine    clientFlags
}

func newJobsCommand() *cobra.Command {
	var given jobsFlags
	command := &cobra.Command{
		Use:   "jobs",
		Short: "List jobs, newest first",
		Long: `List the jobs that the engine knows, newest first. The backlog at the broker is not
among them, nor are jobs that were done within 250 ms with no output and no key.`,
		Example: `  gantry jobs --state dead --since 2h
  gantry jobs --lane bulk --all --json`,
		Args: cobra.NoArgs,
		RunE: given.run,
	}
	given.selector.register(command, gantry.States())
	flags := command.Flags()
	flags.IntVar(&given.limit, "limit", 100, "the most jobs to list")
	flags.BoolVar(&given.all, "all", false, "list them all, whatever --limit says")
	flags.BoolVar(&given.json, "json", false, "print JSON")
	given.engine.register(flags)
	return command
}

func (f *jobsFlags) run(command *cobra.Command, _ []string) error {
	if err := f.selector.check(command, gantry.States()); err != nil {
		return err
	}
	if f.all {
		f.limit = math.MaxInt
	} else if f.limit < 1 {
		return usagef("--limit must be 1 or more; --all lists every job")
	}
	api, err := f.engine.client()
	if err != nil {
		return err
	}
	page, err := api.jobs(command.Context(), f.selector.query(), f.limit)
	switch {
	case err != nil:
		return err
	case f.json:
		return printJSON(command.OutOrStdout(), page)
	case len(page.Jobs) == 0:
		command.PrintErrln("No jobs.")
		return nil
	case page.Next != "":
		defer command.PrintErrln("There may be more; raise --limit, or use --all.")
	}
	return printJobs(command.OutOrStdout(), page.Jobs)
}

func printJobs(output io.Writer, jobs []engine.JobStatus) error {
	var rows [][]any
	for _, job := range jobs {
		var age string
		if !job.Sent.IsZero() {
			age = span(time.Since(job.Sent).Seconds())
		}
		rows = append(rows, []any{
			job.ID, job.Lane, job.State, job.Attempt, age,
			place(job.Position), estimateCell(startsIn(&job), job.IsLowerBound), job.Progress, shortened(job.Key, listedKey), why(&job),
		})
	}
	list := newTable(output)
	list.list([]string{"ID", "LANE", "STATE", "TRY", "AGE"}, []string{"PLACE", "WAIT", "PROGRESS", "KEY", "WHY"}, rows)
	return list.flush()
}

// why gives the error of a job that has failed, or else what it waits for.
func why(job *engine.JobStatus) string {
	reason := job.Error
	if job.State == gantry.StateDelivering {
		reason = cmp.Or(job.DeliveryError, reason)
	}
	if reason == "" || job.State == gantry.StateQueued {
		return cmp.Or(waitReason(job.WaitsFor), shortened(reason, listedError))
	}
	return shortened(reason, listedError)
}

func place(position int) string {
	if position == 0 {
		return ""
	}
	return strconv.Itoa(position)
}
