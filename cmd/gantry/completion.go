package main

import (
	"context"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/actors"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/engine"
)

const (
	// completionTimeout is how long a press of Tab may wait for an engine.
	completionTimeout = time.Second
	// completedJobs is how many of the newest jobs, in each state, are offered.
	completedJobs = 200
)

// source lists what may be typed. It is empty if anything goes wrong, since a shell has no place for an error.
type source func(ctx context.Context, command *cobra.Command) []cobra.Completion

// all completes every argument, or a flag's value.
func (s source) all(command *cobra.Command, given []string, start string) ([]cobra.Completion, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
	defer cancel()
	return slices.DeleteFunc(s(ctx, command), func(choice cobra.Completion) bool {
		// A producer chooses a job's id, and not every shell quotes what it completes.
		word, _, _ := strings.Cut(choice, "\t")
		return !plainWord.MatchString(word) || !strings.HasPrefix(word, start) || slices.Contains(given, word)
	}), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// first completes the first argument, and leaves the others to rest.
func (s source) first(rest cobra.ShellCompDirective) cobra.CompletionFunc {
	return func(command *cobra.Command, given []string, start string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(given) > 0 {
			return nil, rest
		}
		return s.all(command, nil, start)
	}
}

// addCompletions gives each flag the same completion in every command that has it.
func addCompletions(root *cobra.Command) {
	const noFiles = cobra.ShellCompDirectiveNoFileComp
	root.CompletionOptions.SetDefaultShellCompDirective(noFiles)
	files, lanes := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault), source(knownLanes)
	settingsFiles := cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt)
	places := cobra.FixedCompletions([]string{"earliest", "latest"}, noFiles)
	arguments := map[string]cobra.CompletionFunc{
		"send": lanes.first(cobra.ShellCompDirectiveDefault), "pause": lanes.all, "resume": lanes.all, "peek": lanes.first(noFiles), "seek": lanes.first(noFiles),
		"show": jobsIn("").first(noFiles), "release": source(closedSlots).first(noFiles), "try": files, "run": files,
	}
	for _, command := range root.Commands() {
		if complete, ok := arguments[command.Name()]; ok {
			command.ValidArgsFunction = complete
		}
		flags := map[string]cobra.CompletionFunc{
			"config": settingsFiles, "output": settingsFiles, "lane": lanes.flag, "to": lanes.flag, "from": places,
			"data-dir":   cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
			"log-level":  cobra.FixedCompletions([]string{"debug", "info", "warn", "error"}, noFiles),
			"log-format": cobra.FixedCompletions([]string{"text", "json", "auto"}, noFiles),
		}
		if command.Name() == "seek" {
			flags["to"] = places
		}
		for name, complete := range flags {
			_ = command.RegisterFlagCompletionFunc(name, complete) // This fails only for a flag that the command lacks.
		}
	}
}

func (s source) flag(command *cobra.Command, _ []string, start string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return s.all(command, nil, start)
}

// askEngine does not wait for an engine to start, as commands do.
func askEngine[T any](ctx context.Context, command *cobra.Command, path string, query url.Values) (answer T) {
	var given clientFlags
	given.server, _ = command.Flags().GetString("server")
	given.token, _ = command.Flags().GetString("token")
	if api, err := given.client(); err == nil {
		api.http.Transport = &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
		answer, _ = call[T](ctx, api, request{method: http.MethodGet, path: []string{path}, query: query})
	}
	return answer
}

// knownLanes asks whichever the command itself would go by: the settings, or else the engine.
func knownLanes(ctx context.Context, command *cobra.Command) (names []cobra.Completion) {
	if file, err := command.Flags().GetString("config"); err == nil {
		if isMissing(file) && !command.Flags().Changed("config") {
			return defaultLanes()
		}
		return lanesInFile(file)
	}
	for _, lane := range askEngine[engine.Snapshot](ctx, command, "status", nil).Lanes {
		names = append(names, lane.Name)
	}
	if len(names) == 0 {
		return lanesInFile(settingsFile)
	}
	return names
}

// lanesInFile reads only the names, since a shell seldom has the variables that loading the settings needs.
func lanesInFile(file string) (names []cobra.Completion) {
	var settings struct{ Lanes []struct{ Name string } }
	text, err := os.ReadFile(file) //nolint:gosec // The user names the file.
	if err != nil || yaml.Unmarshal(text, &settings) != nil {
		return nil
	}
	if len(settings.Lanes) == 0 {
		return defaultLanes()
	}
	for _, lane := range settings.Lanes {
		names = append(names, lane.Name)
	}
	return names
}

func defaultLanes() (names []cobra.Completion) {
	settings, _ := config.Config{}.Resolve() // The defaults are valid.
	for _, lane := range settings.Lanes {
		names = append(names, lane.Name)
	}
	return names
}

// jobsIn offers the newest jobs of some states, where "" is any.
func jobsIn(states ...gantry.State) source {
	return func(ctx context.Context, command *cobra.Command) (ids []cobra.Completion) {
		for _, state := range states {
			query := queryOf(map[string]string{"state": string(state), "limit": strconv.Itoa(completedJobs)})
			for _, job := range askEngine[engine.JobPage](ctx, command, "jobs", query).Jobs {
				about := strings.TrimSpace(job.Lane + " " + string(job.State) + " " + shortened(job.Key, listedKey))
				ids = append(ids, cobra.CompletionWithDesc(printable(job.ID), printable(about)))
			}
		}
		return ids
	}
}

// closedSlots are the only ones that can be released.
func closedSlots(ctx context.Context, command *cobra.Command) (numbers []cobra.Completion) {
	for _, slot := range askEngine[engine.Snapshot](ctx, command, "status", nil).Slots {
		if slot.State == actors.SlotUnknown {
			numbers = append(numbers, strconv.Itoa(slot.Slot))
		}
	}
	return numbers
}
