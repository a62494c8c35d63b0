// Package manual writes manual pages from the help of commands, so that the two
// cannot disagree. Help is plain text, and cobra's own generator reads it as
// Markdown, which loses the backslashes and angle brackets in it.
package manual

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Write puts a page of section 1 in dir for cmd, and for each command under it that help lists.
func Write(cmd *cobra.Command, dir string) error {
	if err := os.WriteFile(filepath.Join(dir, name(cmd)+".1"), []byte(page(cmd)), 0o644); err != nil {
		return err
	}
	for _, child := range listed(cmd) {
		if err := Write(child, dir); err != nil {
			return err
		}
	}
	return nil
}

func name(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

func listed(cmd *cobra.Command) (children []*cobra.Command) {
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			children = append(children, child)
		}
	}
	return children
}

func page(cmd *cobra.Command) string {
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	var r roff
	fmt.Fprintf(&r, ".TH %s 1 \"\" \"%s %s\"\n.nh\n.ad l\n", strings.ToUpper(name(cmd)), cmd.Root().Name(), cmd.Root().Version)
	r.add(".SH NAME", name(cmd)+" - "+cmd.Short)
	if cmd.HasAvailableSubCommands() {
		r.add(".SH SYNOPSIS", cmd.CommandPath()+" COMMAND")
	} else {
		r.add(".SH SYNOPSIS", cmd.UseLine())
	}
	r.add(".SH DESCRIPTION", cmp.Or(cmd.Long, cmd.Short+"."))
	if cmd.HasAvailableSubCommands() {
		r.add(".SH COMMANDS", "")
		for _, child := range listed(cmd) {
			r.item(name(child)+"(1)", child.Short)
		}
	}
	r.add(".SH OPTIONS", "")
	cmd.LocalFlags().VisitAll(r.flag)
	cmd.InheritedFlags().VisitAll(r.flag)
	if cmd.HasExample() {
		r.add(".SH EXAMPLES\n.EX", cmd.Example)
		r.add(".EE", "")
	}
	if cmd.HasParent() {
		r.add(".SH SEE ALSO", name(cmd.Parent())+"(1)")
	}
	return r.String()
}

type roff struct{ strings.Builder }

// escapes protects the characters that roff would typeset as look-alikes, which
// a shell does not accept.
var escapes = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "^", `\(ha`, "~", `\(ti`)

// add writes a roff request, and then text, escaped so that it shows as it is.
func (r *roff) add(request, text string) {
	fmt.Fprintln(r, request)
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, ".") {
			r.WriteString(`\&`)
		}
		fmt.Fprintln(r, escapes.Replace(strings.TrimSuffix(line, "\n")))
	}
}

func (r *roff) item(term, text string) {
	r.add(".TP\n"+`\fB`+escapes.Replace(term)+`\fR`, text)
}

func (r *roff) flag(f *pflag.Flag) {
	if f.Hidden {
		return
	}
	value, usage := pflag.UnquoteUsage(f)
	term := strings.TrimSpace("--" + f.Name + " " + value)
	if f.Shorthand != "" {
		term = "-" + f.Shorthand + ", " + term
	}
	switch f.DefValue {
	case "", "false", "0", "0s", "[]":
	default:
		usage += " (default " + f.DefValue + ")"
	}
	r.item(term, usage)
}
