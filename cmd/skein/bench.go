package main

import (
	"encoding/json"
	"io"

	"github.com/spf13/cobra"
)

func newBenchCommand() *cobra.Command {
	bench := &cobra.Command{
		Use:   "bench",
		Short: "Measure Skein beside the plain way of doing the same work",
		// Without Args and RunE, cobra answers a misspelt benchmark with the help text
		// and success.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	bench.AddCommand(newBenchCollectiveCommands()...)
	bench.AddCommand(newBenchCodecCommand())
	bench.AddCommand(newBenchHaloCommand())
	return bench
}

func writeJSON(w io.Writer, document any) error {
	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	return e.Encode(document)
}
