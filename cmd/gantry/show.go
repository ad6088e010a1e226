package main

import (
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gantry/gantry/engine"
)

type showFlags struct {
	result, json bool
	engine       clientFlags
}

func newShowCommand() *cobra.Command {
	var given showFlags
	command := &cobra.Command{
		Use:   "show ID",
		Short: "Show a job with its history, or print its result",
		Example: `  gantry show 01019435A1B2C3D4E5F60718293A4B5C6D
  gantry show 01019435A1B2C3D4E5F60718293A4B5C6D --result > report.txt`,
		RunE: given.run,
	}
	flags := command.Flags()
	flags.BoolVar(&given.result, "result", false, "print the job's result and nothing else")
	flags.BoolVar(&given.json, "json", false, "print JSON")
	given.engine.register(flags)
	return command
}

func (f *showFlags) run(command *cobra.Command, arguments []string) error {
	if len(arguments) != 1 || strings.TrimSpace(arguments[0]) == "" {
		return usagef("give the id of one job; 'gantry jobs' lists them")
	}
	if f.result && f.json {
		return usagef("give --result or --json, not both")
	}
	api, err := f.engine.client()
	if err != nil {
		return err
	}
	id := strings.TrimSpace(arguments[0])
	if f.result {
		output := resultOutput(command.OutOrStdout())
		_, err := api.copyResult(command.Context(), output, id, 0)
		return errors.Join(err, output.Close())
	}
	switch job, err := api.job(command.Context(), id, 0); {
	case err != nil:
		return err
	case f.json:
		return printJSON(command.OutOrStdout(), job)
	default:
		return printJob(command.OutOrStdout(), job)
	}
}

func printJob(output io.Writer, job engine.JobStatus) error {
	sheet := newTable(output)
	sheet.fact("ID", job.ID)
	sheet.fact("Lane", job.Lane)
	sheet.fact("State", job.State)
	sheet.fact("Waits for", waitReason(job.WaitsFor))
	sheet.fact("Place in line", place(job.Position))
	sheet.fact("Starts in", estimateText(startsIn(&job), job.IsLowerBound))
	sheet.fact("Ends in", estimateText(job.FinishSeconds, job.IsLowerBound))
	sheet.fact("Ending", job.Ending)
	sheet.fact("Attempt", job.Attempt)
	sheet.fact("Progress", job.Progress)
	sheet.fact("Key", job.Key)
	sheet.fact("Joined", job.Joined)
	sheet.fact("Sent", job.Sent)
	sheet.fact("Due", job.Due)
	sheet.fact("Expires", job.Expires)
	sheet.fact("Lease ends", job.LeaseExpires)
	sheet.fact("Ended", job.Ended)
	if job.ResultSize > 0 {
		sheet.fact("Result", sizeText(job.ResultSize))
	}
	sheet.fact("Error", job.Error)
	sheet.fact("Delivery error", job.DeliveryError)
	if len(job.History) > 0 {
		sheet.gap()
		sheet.row("TIME", "EVENT", "ATTEMPT", "ERROR")
	}
	for _, entry := range job.History {
		sheet.row(entry.Time, entry.Event, entry.Attempt, entry.Error)
	}
	return sheet.flush()
}
