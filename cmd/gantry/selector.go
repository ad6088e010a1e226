package main

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/internal/terms"
)

// selector is the flags that choose jobs. A job must meet all that are given.
type selector struct{ state, lane, key, since, errorText string }

func (s *selector) register(command *cobra.Command, states []gantry.State) {
	flags := command.Flags()
	flags.StringVar(&s.state, "state", "", "only jobs in this state: "+strings.Join(stateNames(states), ", "))
	flags.StringVar(&s.lane, "lane", "", "only jobs of this lane")
	flags.StringVar(&s.key, "key", "", "only jobs with this key")
	flags.StringVar(&s.since, "since", "", "only jobs sent since this `time`, or this long ago, such as 2h")
	flags.StringVar(&s.errorText, "error", "", "only jobs whose error holds this `text`")
	// This fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("state", cobra.FixedCompletions(stateNames(states), cobra.ShellCompDirectiveNoFileComp))
}

func (s *selector) check(command *cobra.Command, states []gantry.State) error {
	if err := refuseEmpty(command.Flags(), "state", "lane", "key", "since", "error"); err != nil {
		return err
	}
	if s.state = strings.ToLower(s.state); s.state != "" && !slices.Contains(states, gantry.State(s.state)) {
		return usagef("%s does not take --state %q; use one of %s", command.Name(), s.state, strings.Join(stateNames(states), ", "))
	}
	// The engine reads the time again, by its own clock and timezone.
	if _, err := terms.ParseSince(s.since, time.UTC, time.Now()); s.since != "" && err != nil {
		return usagef("--since: %v", err)
	}
	return nil
}

func (s *selector) empty() bool { return *s == selector{} }

func (s *selector) query() url.Values {
	return queryOf(map[string]string{"state": s.state, "lane": s.lane, "key": s.key, "since": s.since, "error": s.errorText})
}

func stateNames(states []gantry.State) []string {
	names := make([]string, len(states))
	for i, state := range states {
		names[i] = string(state)
	}
	return names
}
