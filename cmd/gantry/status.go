package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/gantry/gantry/engine"
)

// listedSlots is the most slots that get a row even when they are free.
const listedSlots = 8

type statusFlags struct {
	json   bool
	engine clientFlags
}

func newStatusCommand() *cobra.Command {
	var given statusFlags
	command := &cobra.Command{
		Use:   "status",
		Short: "Show the lanes and slots, and what needs attention",
		Args:  cobra.NoArgs,
		RunE:  given.run,
	}
	command.Flags().BoolVar(&given.json, "json", false, "print JSON")
	given.engine.register(command.Flags())
	return command
}

func (f *statusFlags) run(command *cobra.Command, _ []string) error {
	api, err := f.engine.client()
	if err != nil {
		return err
	}
	switch snapshot, err := api.status(command.Context()); {
	case err != nil:
		return err
	case f.json:
		return printJSON(command.OutOrStdout(), snapshot)
	default:
		return printStatus(command.OutOrStdout(), snapshot)
	}
}

func printStatus(output io.Writer, snapshot engine.Snapshot) error {
	sheet := newTable(output)
	if snapshot.Ready {
		sheet.row(snapshot.Name + " is ready.")
	} else {
		sheet.row(snapshot.Name + " is not ready: " + snapshot.Reason)
	}
	for _, warning := range warnings(snapshot) {
		sheet.row("! " + warning)
	}
	if len(snapshot.Lanes) > 0 {
		sheet.gap()
		sheet.row("LANE", "TOPIC", "DELAYED", "QUEUED", "RUNNING", "RETRYING", "DONE", "DEAD", "CANCELLED", "EXPIRED")
	}
	for _, lane := range snapshot.Lanes {
		sheet.row(lane.Name, lane.Topic, lane.Delayed, lane.Queued, lane.Running, lane.Retrying, lane.Done, lane.Dead, lane.Cancelled, lane.Expired)
	}
	addSlots(sheet, snapshot.Slots)
	return sheet.flush()
}

func addSlots(sheet table, slots []engine.SlotStatus) {
	if len(slots) == 0 {
		return
	}
	sheet.gap()
	sheet.row("SLOT", "STATE", "LANE", "JOB", "SINCE", "PROGRESS")
	unlisted := 0
	for _, slot := range slots {
		if slot.State == "free" && len(slots) > listedSlots {
			unlisted++
			continue
		}
		sheet.row(slot.Slot, slot.State, slot.Lane, slot.JobID, slot.Since, slot.Progress)
	}
	if unlisted > 0 {
		sheet.row(fmt.Sprintf("(%d of %d are free)", unlisted, len(slots)))
	}
}

// warnings lists what an operator should know, with what to do about it.
func warnings(snapshot engine.Snapshot) []string {
	var found []string
	add := func(format string, values ...any) { found = append(found, fmt.Sprintf(format, values...)) }
	if snapshot.BreakerOpen {
		add("The worker is unwell, so only probing jobs start; the engine's log says why.")
	}
	for _, lane := range snapshot.Lanes {
		if lane.Error != "" {
			add("Lane %s cannot fetch: %s", lane.Name, lane.Error)
		}
		if lane.Backlog && lane.Queued > 0 {
			add("Lane %s may have more messages at the broker, which are not counted here.", lane.Name)
		}
		if lane.Rescuing {
			add("Lane %s has an old backlog, which is being copied to the ledger.", lane.Name)
		}
		if lane.OnlyCopy > 0 {
			add("Lane %s has %s near or past the broker's retention; the ledger has the only copy, so keep the data folder.", lane.Name, counted(lane.OnlyCopy))
		}
	}
	for _, lane := range snapshot.Orphans {
		add("Lane %s has left the settings with %s unfinished; put back a lane with topic %s and group %s to go on.",
			lane.Name, counted(lane.Jobs), lane.Topic, lane.Group)
	}
	for _, slot := range snapshot.Slots {
		if !slot.ClosedUntil.IsZero() {
			add("Slot %d is closed until %s, since the worker may still be computing; if it is idle, run 'gantry release %[1]d'.",
				slot.Slot, cellText(slot.ClosedUntil))
		}
	}
	return found
}
