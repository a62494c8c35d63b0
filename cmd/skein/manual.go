package main

import (
	"github.com/spf13/cobra"

	"github.com/skein-hpc/skein/cmd/skein/internal/manual"
)

func newManualCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "manual DIRECTORY",
		Short:  "Write a manual page for each command",
		Hidden: true, // Only "make install" uses it.
		Args:   cobra.ExactArgs(1),
		RunE:   func(cmd *cobra.Command, args []string) error { return manual.Write(cmd.Root(), args[0]) },
	}
}
