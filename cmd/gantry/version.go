package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// build names the program.
type build struct {
	// Version is what the go command took from the module's tag or commit.
	Version string `json:"version"`
	Go      string `json:"go"`
	OS      string `json:"os"`
	Arch    string `json:"arch"`
}

func newVersionCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if asJSON {
				return printJSON(command.OutOrStdout(), thisBuild())
			}
			_, err := fmt.Fprintln(command.OutOrStdout(), "gantry", version())
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func thisBuild() build {
	this := build{Version: "(devel)", Go: runtime.Version(), OS: runtime.GOOS, Arch: runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		this.Version = info.Main.Version
	}
	return this
}

func version() string {
	this := thisBuild()
	return fmt.Sprintf("%s %s %s/%s", this.Version, this.Go, this.OS, this.Arch)
}
