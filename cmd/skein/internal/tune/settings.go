package tune

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/skein-hpc/skein/cmd/skein/internal/runner"
	"github.com/skein-hpc/skein/internal/config"
)

const (
	modeVar       = "SKEIN_MODE"
	boundVar      = "SKEIN_BOUND"
	lossyCallsVar = "SKEIN_LOSSY_CALLS"
	sumOrderVar   = "SKEIN_SUM_ORDER"
	reportVar     = "SKEIN_REPORT"
	configVar     = "SKEIN_CONFIG"
)

// settings holds the text of variables, by name.
type settings map[string]string

func callBoundVar(c config.Call) string { return boundVar + "_" + strings.ToUpper(c.String()) }

// isTuned reports whether a variable is one that the trials set.
func isTuned(name string) bool {
	return name == modeVar || name == lossyCallsVar || name == reportVar || name == boundVar || strings.HasPrefix(name, boundVar+"_")
}

func (s settings) with(t trial) settings {
	s = maps.Clone(s)
	s[boundVar] = exact.bound().String()
	for _, c := range t.bounds.lossy() {
		s[callBoundVar(c)] = t.bounds[c].bound().String()
	}
	if t.anyOrder {
		s[sumOrderVar] = config.AnyOrder.String()
	}
	return s
}

// file is the settings as the lines of a settings file.
func (s settings) file() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s)) {
		value := s[name]
		if name == reportVar { // the only one that is not a word or a number
			value = "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
		}
		fmt.Fprintf(&text, "%s=%s\n", name, value)
	}
	return text.String()
}

// environment is this process's environment, without the variables that would
// disturb a trial, and with s added.
func (s settings) environment() []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return isTuned(name) || name == config.FlagsVar
	})
	for name, value := range s {
		env = append(env, name+"="+value)
	}
	return env
}

// givenSettings returns the settings in the user's environment and settings
// file, except those that the trials set.
func givenSettings(notes io.Writer) (settings, error) {
	s, err := config.LoadDropIn(os.Getenv, false)
	if err != nil {
		return nil, err
	}
	if s.AdaComp != nil {
		return nil, errors.New("ADACOMP_ variables are set, and AdaComp's rules take no bounds from Skein; unset them")
	}
	given := settings{}
	for _, v := range s.Shared() {
		switch {
		case v.Source == "":
		case !isTuned(v.Name):
			given[v.Name] = v.Text
		case v.Name != reportVar && os.Getenv(v.Name) != "":
			fmt.Fprintf(notes, "%s=%s is ignored in these runs. Unset it for your job too, since the environment overrides a settings file.\n", v.Name, v.Text)
		}
	}
	return given, nil
}

// adopt adds to s the settings that, by a run's report, were set inside the
// command, as by a flag of "skein run".
func (s settings) adopt(reported settings) {
	defaults := config.Default()
	usual := settings{}
	for _, v := range defaults.Shared() {
		usual[v.Name] = v.Text
	}
	for name, text := range reported {
		if _, given := s[name]; !isTuned(name) && (given || text != usual[name]) {
			s[name] = text
		}
	}
}

const overridden = "tune must choose that itself: take it out of the command, and out of any script or settings file that the command uses"

// checkRunFlags refuses, before any run, a flag of "skein run" that would override the trials' settings.
func checkRunFlags(command []string) error {
	for _, w := range runner.FindWrappers(command) {
		for _, v := range config.Flagged() {
			if isTuned(v.Name) && slices.Contains(w.Flags, v.Flag) {
				return fmt.Errorf("the command has skein run --%s, which would override every trial; take it out", v.Flag)
			}
		}
	}
	return nil
}

// checkObeyed compares the settings in a run's report with those that it was given.
func checkObeyed(t trial, reported settings) error {
	s, err := config.Load(func(name string) string { return reported[name] })
	if err != nil {
		return fmt.Errorf("the command's report is from another release of Skein: %w", err)
	}
	if s.Mode != t.mode {
		return fmt.Errorf("the command ran with %s=%v instead of %v; %s", modeVar, s.Mode, t.mode, overridden)
	}
	for c := range config.NumCalls {
		if got, want := s.BoundFor(c), t.bounds[c].bound(); got != want {
			name := callBoundVar(c)
			if reported[name] == "" {
				name = boundVar
			}
			return fmt.Errorf("the command ran with %s=%v where %v was to be %v; %s", name, got, c, want, overridden)
		}
	}
	return nil
}
