package manual

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func command(use string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: "Do it", Run: func(*cobra.Command, []string) {}}
	cmd.AddCommand(children...)
	return cmd
}

func TestEveryListedCommandHasAPage(t *testing.T) {
	hidden := command("hidden")
	hidden.Hidden = true
	dir := t.TempDir()
	if err := Write(command("tool", command("bench", command("sum FILE")), hidden), dir); err != nil {
		t.Fatal(err)
	}
	got, err := filepath.Glob(dir + "/*")
	if want := []string{dir + "/tool-bench-sum.1", dir + "/tool-bench.1", dir + "/tool.1"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	top, err := os.ReadFile(dir + "/tool.1")
	if err != nil || !strings.Contains(string(top), `tool\-bench(1)`) || strings.Contains(string(top), "hidden") {
		t.Errorf("the first page, with error %v, is:\n%s", err, top)
	}
}

func TestHelpIsShownAsItIs(t *testing.T) {
	cmd := command("tool")
	cmd.Long = "Reads BOUND_<CALL> and\n.npy files."
	cmd.Example = `  tool --answer '(\S+)'`
	cmd.Flags().StringP("output", "o", "a.conf", "the `FILE` to write")
	cmd.Flags().Bool("force", false, "replace it")
	got := page(cmd)
	for _, want := range []string{
		"\nReads BOUND_<CALL> and\n\\&.npy files.\n",
		`tool \-\-answer \(aq(\eS+)\(aq`,
		`\fB\-o, \-\-output FILE\fR` + "\nthe FILE to write (default a.conf)\n",
		`\fB\-\-force\fR` + "\nreplace it\n",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
}
