package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/gantry/gantry/actors"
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
	addLanes(sheet, snapshot.Lanes)
	addSlots(sheet, snapshot.Slots, snapshot.Frozen)
	return sheet.flush()
}

func addLanes(sheet table, lanes []engine.LaneStatus) {
	if len(lanes) == 0 {
		return
	}
	sheet.gap()
	measured := slices.ContainsFunc(lanes, func(lane engine.LaneStatus) bool { return lane.AtBroker != nil })
	row := func(cells ...any) {
		if !measured {
			cells = cells[:len(cells)-2]
		}
		sheet.row(cells...)
	}
	row("LANE", "TOPIC", "DELAYED", "QUEUED", "RUNNING", "RETRYING", "DELIVERING", "DONE", "DEAD", "CANCELLED", "EXPIRED", "BACKLOG", "OLDEST")
	for _, lane := range lanes {
		var messages, oldest string
		if at := lane.AtBroker; at != nil && !at.Measured.IsZero() {
			if messages = fmt.Sprint(at.Messages); !at.Oldest.IsZero() {
				oldest = age(time.Duration(at.AgeSeconds * float64(time.Second)))
			}
		}
		row(lane.Name, lane.Topic, lane.Delayed, lane.Queued, lane.Running, lane.Retrying, lane.Delivering,
			lane.Done, lane.Dead, lane.Cancelled, lane.Expired, messages, oldest)
	}
}

func addSlots(sheet table, slots, frozen []engine.SlotStatus) {
	if len(slots) == 0 {
		return
	}
	sheet.gap()
	row := func(cells ...any) {
		if slots[0].Target == "" {
			cells = cells[:len(cells)-1]
		}
		sheet.row(cells...)
	}
	row("SLOT", "STATE", "LANE", "JOB", "SINCE", "PROGRESS", "TARGET")
	unlisted := 0
	for _, slot := range slices.Concat(slots, frozen) {
		if slot.State == actors.SlotFree && len(slots) > listedSlots {
			unlisted++
			continue
		}
		row(slot.Slot, slot.State, slot.Lane, slot.JobID, slot.Since, slot.Progress, hideByForm(slot.Target))
	}
	if unlisted > 0 {
		sheet.row(fmt.Sprintf("(%d of %d are free)", unlisted, len(slots)))
	}
}

// warnings lists what an operator should know, with what to do about it.
func warnings(snapshot engine.Snapshot) []string {
	var found []string
	add := func(format string, values ...any) { found = append(found, fmt.Sprintf(format, values...)) }
	unwell := unwellTargets(snapshot.Slots)
	for _, target := range unwell {
		add("The target %s is unwell, so only probing jobs start there; the engine's log says why.", hideByForm(target))
	}
	if snapshot.BreakerOpen && len(unwell) == 0 {
		add("The worker is unwell, so only probing jobs start; the engine's log says why.")
	}
	for _, lane := range snapshot.Lanes {
		if lane.Paused {
			add("Lane %s is paused; run 'gantry resume %[1]s' to go on.", lane.Name)
		}
		if lane.Error != "" {
			add("Lane %s cannot fetch: %s", lane.Name, lane.Error)
		}
		if lane.AtBroker != nil && lane.AtBroker.Error != "" {
			add("Lane %s has no fresh figure for its backlog at the broker: %s", lane.Name, lane.AtBroker.Error)
		}
		if lane.AtBroker == nil && lane.Backlog && lane.Queued > 0 {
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
		add("%s", orphanWarning(lane))
	}
	for _, slot := range snapshot.Slots {
		if slot.State == actors.SlotUnknown {
			add("Slot %d is closed until %s, since the worker may still be computing; if it is idle, run 'gantry release %[1]d'.",
				slot.Slot, cmp.Or(cellText(slot.ClosedUntil), "it is released (cooldown: manual)"))
		}
	}
	return found
}

func orphanWarning(lane engine.Orphan) string {
	return fmt.Sprintf("Lane %s has left the settings with %s unfinished; put back a lane with topic %s and group %s to go on.",
		lane.Name, counted(lane.Jobs), lane.Topic, lane.Group)
}

func unwellTargets(slots []engine.SlotStatus) (targets []string) {
	for _, slot := range slots {
		if slot.Unwell && slot.Target != "" && !slices.Contains(targets, slot.Target) {
			targets = append(targets, slot.Target)
		}
	}
	return targets
}
