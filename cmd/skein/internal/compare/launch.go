package compare

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/skein-hpc/skein/cmd/skein/internal/install"
	"github.com/skein-hpc/skein/cmd/skein/internal/runner"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/report"
)

const modeVar, reportVar = "SKEIN_MODE", "SKEIN_REPORT"

const forwarding = "If \"skein run\" is inside a script, Open MPI's ranks need -x " + modeVar + " -x " + reportVar + "."

// perform makes one run. The plain side's counting run shows that the command lets Skein be switched off.
func perform(ctx context.Context, r *runner.Runner, side Side, timed bool) (runner.Outcome, error) {
	l := runner.Launch{Command: r.Command, Env: os.Environ(), Limit: r.Timeout}
	switch {
	case timed && side == Plain:
		others, _ := install.SplitPreload(os.Getenv("LD_PRELOAD"))
		l.Command = withoutSkein(l.Command)
		l.Env = append(switchedOff(l.Env), reportVar+"="+config.NoReport, "LD_PRELOAD="+strings.Join(others, ":"))
	case side == Plain:
		l.Command, l.Env = withFlags(l.Command, "--mode", config.Off.String()), switchedOff(l.Env)
	}
	if !timed {
		l.Command, l.Env, l.IfNoReport = withFlags(l.Command, "--report", r.ReportPath()), append(l.Env, reportVar+"="+r.ReportPath()), forwarding
	}
	o, err := r.Run(ctx, l)
	if err != nil || o.Report == nil {
		return o, err
	}
	if mode := o.Report.Settings[modeVar]; side == Plain && mode != config.Off.String() {
		return o, fmt.Errorf("the command ran with %s=%s where Skein was to be off; take the mode out of its script, and set it in the environment", modeVar, mode)
	}
	anonymize(o.Report)
	return o, nil
}

// anonymize takes the scratch path and the hosts' names out of a report, since the result is meant for others.
func anonymize(d *report.Document) {
	delete(d.Settings, reportVar)
	if d.Matrix != nil {
		for i := range d.Matrix.Hosts {
			d.Matrix.Hosts[i].Name = ""
		}
	}
}

// switchedOff drops AdaComp's variables too, since its rules refuse a mode. Of two entries for a name, the last holds.
func switchedOff(env []string) []string {
	env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "ADACOMP_") })
	return append(env, modeVar+"="+config.Off.String())
}

// withoutSkein takes every "skein run" out of a command, with its flags.
func withoutSkein(command []string) []string {
	command = slices.Clone(command)
	for _, w := range slices.Backward(runner.FindWrappers(command)) {
		if w.Program == len(command) {
			continue // It names no program, and will say so.
		}
		// "skein run" also looks in the working directory, which some launchers do not.
		if _, err := exec.LookPath(command[w.Program]); err != nil {
			if here, err := exec.LookPath("./" + command[w.Program]); err == nil {
				command[w.Program] = here
			}
		}
		command = slices.Delete(command, w.Start, w.Program)
	}
	return command
}

// withFlags gives every "skein run" more flags, which override its own. Unlike variables, they reach every host.
func withFlags(command []string, flags ...string) []string {
	command = slices.Clone(command)
	for _, w := range slices.Backward(runner.FindWrappers(command)) {
		command = slices.Insert(command, w.FlagsEnd, flags...)
	}
	return command
}
