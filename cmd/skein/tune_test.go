package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTuneWrites(t *testing.T) {
	t.Parallel()
	const usual = "SKEIN_BOUND=exact\nSKEIN_BOUND_SEND=pointwise:3e-08\n"
	const lossy = `[ -n "$SKEIN_BOUND_SEND" ]`
	for name, c := range map[string]struct{ line, file, said string }{
		"a bound":                 {`tune -- job`, usual, "saves 56.3% of the bytes, where exact saves 6.2%.\nRun 9 confirmed that"},
		"by a percentage":         {`skein tune -f --answer '= (.*)' --tolerance 0.1% job`, usual, "0.006%"},
		"by the tightest answer":  {`tune --answer 'energy = (.*)' --tolerance 1e-8 job`, "SKEIN_BOUND=exact\nSKEIN_BOUND_SEND=pointwise:3e-10\n", "confirmed"},
		"by a check":              {`skein tune -f --check 'grep -q "= 1.000.*D-03"' job`, usual, "--check: it failed (exit status 1)"},
		"within the cap":          {`tune --max-runs 4 job`, "SKEIN_BOUND=exact\nSKEIN_BOUND_SEND=pointwise:1e-13\n", "The search ran out of runs"},
		"after resets":            {`tune --before 'rm -rf made .skein-*' sh -c 'mkdir made && job'`, usual, "confirmed"},
		"with the same input":     {`echo job >script; tune sh <script`, usual, "confirmed"},
		"through one variable":    {`tune sh -c 'env -i "GORACE=$GORACE" "PATH=$PATH" "SKEIN_CONFIG=$SKEIN_CONFIG" job'`, usual, "confirmed"},
		"exact after crashes":     {`tune sh -c '` + lossy + ` && kill -9 $$; job'`, "SKEIN_BOUND=exact\n", "it failed (signal: killed)"},
		"exact after hangs":       {`tune --timeout 3s sh -c '` + lossy + ` && sleep 60; job'`, "SKEIN_BOUND=exact\n", "it was still running after 3s"},
		"exact after NaN":         {`tune sh -c 'job; ! ` + lossy + ` || echo energy = NaN'`, "SKEIN_BOUND=exact\n", `"NaN", which is not a number`},
		"exact after early exits": {`tune sh -c '` + lossy + ` && echo energy = 1e-3 || job'`, "SKEIN_BOUND=exact\n", "it left no report"},
		"despite the environment": {
			`export SKEIN_MODE=off SKEIN_BOUND=abs:1 SKEIN_BOUND_SEND=abs:1 SKEIN_LOSSY_CALLS=everything SKEIN_REPORT=stderr; tune job`,
			usual, "SKEIN_BOUND_SEND=abs:1 is ignored in these runs",
		},
		"the user's other settings": {
			`printf 'SKEIN_BOUND_BCAST=abs:1\nSKEIN_MIN_BYTES=8KiB\n' >site; export SKEIN_CONFIG=site; tune env SKEIN_BYTES_AS=float64 job`,
			usual + "SKEIN_BYTES_AS=float64\nSKEIN_MIN_BYTES=8192\n", "confirmed",
		},
		"comments that stay comments": {"tune --answer 'energy\n?.=(.*)' sh -c '\nX=1\njob'", usual, "confirmed"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkplace(t)
			r := w.shell(c.line).OK(t)
			if file := regexp.MustCompile(`(?m)^#.*\n`).ReplaceAllString(w.read("tuned.conf"), ""); file != c.file || !strings.Contains(r.Output(), c.said) {
				t.Errorf("want\n%sand %q, got\n%s%s", c.file, c.said, file, r.Output())
			}
		})
	}
}

func TestTuneRefuses(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ line, want string }{
		{`tune`, "name the command"},
		{`skein tune -f job`, "say how to judge a run"},
		{`skein tune -f --answer e job`, "--answer needs a --tolerance"},
		{`skein tune -f --check true --tolerance 1 job`, "--tolerance needs an --answer"},
		{`tune --tolerance 1 job`, "2 of --tolerance for 1 of --answer"},
		{`tune --answer e --tolerance -1 job`, `--tolerance "-1" is not a number from 0 up`},
		{`tune --answer e --tolerance nan job`, `--tolerance "nan" is not a number`},
		{`tune --answer '(e' job`, "--answer '(e': error parsing regexp: missing closing )"},
		{`tune --answer '(a|b) (\S+)' job`, "only the number may be in a group"},
		{`tune --answer '' job`, "the pattern is empty"},
		{`tune --max-runs 3 job`, "must be at least 4"},
		{`tune --timeout 0 job`, "must be above zero"},
		{`tune --force=false job`, "tuned.conf exists; name another, or replace it with --force"},
		{`tune -o . job`, "is not a regular file"},
		{`tune -o absent/job.conf job`, "cannot write in absent: no such file"},
		{`tune absent`, "cannot run absent: executable file not found"},

		{`tune --answer 'mass (\S+)' job`, "nothing in its output matches 'mass (\\S+)'.\nIts output ends:\n    energy = 1.0"},
		{`tune --answer '(\S+) =' job`, `gives "energy", which is not a number`},
		{`tune sh -c 'echo no such input >&2; exit 3'`, "under plain MPI: it failed (exit status 3).\nIts output ends:\n    no such input"},
		{`tune sh -c 'echo settings differ between ranks >&2; exit 1'`, "add -x SKEIN_CONFIG"},
		{`tune sh -c 'job; [ $SKEIN_MODE = off ]'`, "under exact: it failed (exit status 1)"},
		{`tune --timeout 200ms sleep 60`, "it was still running after 200ms.\nIf it needs longer, raise --timeout."},
		{`tune echo energy = 1`, "it never loaded Skein"},
		{`tune sh -c 'job; echo { >"$SKEIN_REPORT"'`, "its report cannot be read"},
		{`tune sh -c 'job; sed -i s/\"ranks\":2/\"ranks\":1/ "$SKEIN_REPORT"'`, "ran on one rank"},
		{`tune sh -c 'job; sed -i s/\"partial\":false/\"partial\":true/ "$SKEIN_REPORT"'`, "ended before MPI_Finalize"},
		{`tune --check 'echo wrong; false' job`, "--check: it failed (exit status 1).\nIts output ends:\n    wrong"},
		{`tune --before false job`, `--before "false": it failed`},
		{`tune sh -c 'job; echo energy = $$'`, "between exact runs, which is more than the tolerance of 1e-06"},
		{`tune --answer 'zero (.*)' --tolerance 1% sh -c 'job; echo zero 0'`, "a percentage allows nothing"},

		{`tune mpirun -n 2 /opt/skein run --level fast --bound=abs:1 job`, "skein run --bound, which would override every trial"},
		{`tune mpirun skein run --report stderr job`, "skein run --report, which would override"},
		{`tune env SKEIN_MODE=auto job`, "ran with SKEIN_MODE=auto instead of off"},
		{`tune env SKEIN_BOUND=abs:1 job`, "ran with SKEIN_BOUND=abs:1 where allreduce was to be exact"},
		{`tune env SKEIN_BOUND_SEND=exact job`, "ran with SKEIN_BOUND_SEND=exact where send was to be pointwise:1e-12"},
		{`export ADACOMP_MODE=1; tune job`, "ADACOMP_ variables are set"},
		{`export SKEIN_LEVEL=most; tune job`, "SKEIN_LEVEL (from the environment)"},
	} {
		t.Run(c.line, func(t *testing.T) {
			w := newWorkplace(t)
			w.wantRefusal(w.shell(c.line), c.want)
		})
	}
}

func TestTuneKeepsAFileThatAppearsMeanwhile(t *testing.T) {
	w := newWorkplace(t)
	r := w.shell(`mv tuned.conf aside; tune --force=false --before 'cp aside tuned.conf' job`)
	w.wantRefusal(r, "SKEIN_BOUND_SEND=pointwise:3e-08")
}

// stoppedSearch's command counts its runs, and interrupts tune in the fifth.
func stoppedSearch(flags string) string {
	return `tune ` + flags + ` sh -c 'echo >>count; [ $(wc -l <count) != 5 ] || { kill -INT $PPID; sleep 1; }; job'`
}

func TestTuneResumes(t *testing.T) {
	w := newWorkplace(t)
	whole := w.shell(`tune -o whole.conf job`).OK(t).Stdout
	w.wantRefusal(w.shell(stoppedSearch("")), "The runs so far are saved in tuned.conf.runs")
	saved := w.read("tuned.conf.runs")
	w.wantRefusal(w.shell(stoppedSearch("")), "add --resume to go on with it")
	w.wantRefusal(w.shell(`tune --resume job`), "holds the runs of another search")
	if w.read("tuned.conf.runs") != saved {
		t.Error("a refusal changed the saved runs")
	}
	resume := stoppedSearch("--resume")
	for _, damage := range []string{"head -c 300", "head -c 0", `sed 's/"answers"/"other"/'`} {
		w.wantRefusal(w.shell(`cp -n tuned.conf.runs kept; `+damage+` kept >tuned.conf.runs; `+resume), "tuned.conf.runs is damaged")
	}
	resumed := w.shell(`printf '\357\273\277' | cat - kept >tuned.conf.runs; ` + resume).OK(t).Stdout
	if resumed != strings.ReplaceAll(whole, "whole.conf", "tuned.conf") {
		t.Errorf("a whole search gave\n%sand a resumed one\n%s", whole, resumed)
	}
	if runs := len(w.read("count")); runs != 9+1 {
		t.Errorf("a search of 9 runs, one of them stopped, took %d", runs)
	}
	if _, err := os.Stat(w.dir + "/tuned.conf.runs"); err == nil {
		t.Error("the saved runs outlived the search")
	}
}

func TestTuneStopsItsChildren(t *testing.T) {
	t.Parallel()
	// As ranks may, one child has a session of its own and ignores SIGTERM.
	const children = `echo $$ >pids; sleep 60 & echo $! >>pids; setsid sh -c "trap \"\" TERM; echo \$\$ >>pids; exec sleep 60" &
		until [ $(wc -l <pids) = 3 ]; do sleep 0.01; done; `
	for name, c := range map[string]struct{ line, want string }{
		"interrupted": {`tune sh -c '` + children + `kill -INT $PPID; wait'`, "tuned.conf was not written: interrupt"},
		"terminated":  {`tune --before '` + children + `kill $PPID; wait' job`, "tuned.conf was not written: terminated"},
		"hung":        {`tune --timeout 2s sh -c '` + children + `wait'`, "still running after 2s"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkplace(t)
			w.wantRefusal(w.shell(c.line), c.want)
			pids := strings.Fields(w.read("pids"))
			if len(pids) != 3 {
				t.Errorf("the children were %v", pids)
			}
			for _, pid := range pids {
				if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err == nil && !strings.Contains(string(stat), ") Z ") {
					t.Errorf("still running: %s", stat)
				}
			}
		})
	}
}

func TestTuneOutlastsAHangUpUnderNohup(t *testing.T) {
	w := newWorkplace(t)
	w.shell(`trap '' HUP; tune sh -c 'kill -HUP $PPID; job'`).OK(t)
	if file := w.read("tuned.conf"); !strings.Contains(file, "pointwise") {
		t.Errorf("the file holds:\n%s", file)
	}
}
