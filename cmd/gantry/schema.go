package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/gantry/gantry/config"
)

// schemaFile is the name under which a settings file looks for the schema.
const schemaFile = "gantry.schema.json"

func newSchemaCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of the settings, for editors",
		Example: "  gantry schema > " + schemaFile,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := io.WriteString(command.OutOrStdout(), config.Schema())
			return err
		},
	}
	command.Flags().Bool("json", false, "print JSON, as it does anyway")
	return command
}
