package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

type pauseFlags struct {
	json   bool
	engine clientFlags
}

func newPauseCommand() *cobra.Command {
	return newLaneCommand("pause", "paused", "Start no more jobs of some lanes, after a restart either")
}

func newResumeCommand() *cobra.Command {
	return newLaneCommand("resume", "running", "Start the jobs of paused lanes again")
}

func newLaneCommand(verb, state, summary string) *cobra.Command {
	var given pauseFlags
	command := &cobra.Command{
		Use: verb + " LANE...", Short: summary, Example: "  gantry " + verb + " bulk",
		RunE: func(command *cobra.Command, lanes []string) error { return given.run(command, verb, state, lanes) },
	}
	command.Flags().BoolVar(&given.json, "json", false, "print JSON")
	given.engine.register(command.Flags())
	return command
}

func (f *pauseFlags) run(command *cobra.Command, verb, state string, lanes []string) error {
	if len(lanes) == 0 {
		return usagef("name the lanes to %s; 'gantry status' lists them", verb)
	}
	api, err := f.engine.client()
	if err != nil {
		return err
	}
	for _, lane := range lanes {
		changed, err := api.changeLane(command.Context(), lane, verb)
		switch {
		case err != nil:
		case f.json:
			err = printJSON(command.OutOrStdout(), changed)
		default:
			_, err = fmt.Fprintf(command.OutOrStdout(), "Lane %s is %s.\n", printable(changed.Lane), state)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
