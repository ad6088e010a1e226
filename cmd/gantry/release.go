package main

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
)

type releaseFlags struct {
	json   bool
	engine clientFlags
}

func newReleaseCommand() *cobra.Command {
	var given releaseFlags
	command := &cobra.Command{
		Use:   "release SLOT",
		Short: "Open a slot that is closed after a lost call",
		Long: `Open a slot that 'gantry status' shows as unknown. Make sure first that the worker is
idle, or it will get more work than it has slots.`,
		Example: "  gantry release 1",
		RunE:    given.run,
	}
	command.Flags().BoolVar(&given.json, "json", false, "print JSON")
	given.engine.register(command.Flags())
	return command
}

func (f *releaseFlags) run(command *cobra.Command, arguments []string) error {
	if len(arguments) != 1 {
		return usagef("give the number of one slot; 'gantry status' lists them")
	}
	slot, err := strconv.Atoi(arguments[0])
	if err != nil || slot < 1 {
		return usagef("%q is not a slot; give its number, which counts from 1", arguments[0])
	}
	api, err := f.engine.client()
	if err != nil {
		return err
	}
	released, err := api.release(command.Context(), slot)
	if err != nil {
		return err
	}
	if f.json {
		return printJSON(command.OutOrStdout(), released)
	}
	_, err = fmt.Fprintf(command.OutOrStdout(), "Slot %d is open.\n", released.Slot)
	return err
}
