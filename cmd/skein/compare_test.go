package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/cmd/skein/internal/compare"
)

// fakeLauncher notes its words and its LD_PRELOAD, and runs the fake job under the flags that "skein run" would set.
const fakeLauncher = `cat >launch <<'END'
echo "$* [${LD_PRELOAD##*/}]" >>launched
for word; do
  case $flag in --mode) export SKEIN_MODE="$word" ;; --report) export SKEIN_REPORT="$word" ;; esac
  flag=$word
done
job
END
`

func TestComparePlainRunsHaveNoSkein(t *testing.T) {
	w := newWorkplace(t)
	w.shell(fakeLauncher + `export LD_PRELOAD=/absent/libskein.so
		compare --max-runs 4 sh launch -n 1 /opt/skein run --mode always -- a x : -n 1 skein run --level=fast launch --mode`).OK(t)
	lines := strings.Split(strings.TrimSpace(w.read("launched")), "\n")
	if len(lines) != 4 || strings.Count(lines[0], " --mode off --report ") != 2 || strings.Count(lines[1], " --report ") != 2 {
		t.Fatalf("the runs were %q", lines)
	}
	want := []string{"-n 1 /opt/skein run --mode always -- a x : -n 1 skein run --level=fast launch --mode [libskein.so]", "-n 1 a x : -n 1 launch --mode []"}
	if slices.Sort(lines[2:]); !slices.Equal(lines[2:], want) {
		t.Errorf("the timed runs were %q", lines[2:])
	}
}

func TestCompareJudgesAnswers(t *testing.T) {
	t.Parallel()
	const lossy = `export SKEIN_BOUND_SEND=abs:1e-6; `
	for _, c := range []struct {
		line, want string
		status     int
	}{
		{`compare --max-runs 4 job`, "is 0.001 in every run", 0},
		{`compare --max-runs 5 job`, "1.0 GiB between hosts with plain MPI, 256.0 MiB with Skein", 0},
		{`compare --max-runs 4 job`, "too few to tell Skein from plain MPI. That takes at least 16.", 0},
		{lossy + `compare --max-runs 4 job`, "is 0.001, and with Skein it DIFFERS by up to 2e-06", 1},
		{lossy + `compare --max-runs 4 job`, "An answer with Skein differs from plain MPI's.\nThese runs", 1},
		{lossy + `compare --max-runs 4 --tolerance 1% job`, "with Skein up to 0.2% from that, of the 1% allowed", 0},
		{`compare --max-runs 4 sh -c 'job; echo energy = $$'`, "plain MPI's own runs are up to", 0},
		{`compare --max-runs 4 --json --tolerance 1% sh -c 'job; [ "$SKEIN_MODE" ] && echo energy = 0; true'`, `"agreement": "differs"`, 1},
		{`skein compare --max-runs 4 job`, "not compared; name one", 0},
		{`skein compare --max-runs 4 --check 'grep -q energy' --before 'rm -rf made' sh -c 'mkdir made && job'`, "passed in 4 runs", 0},
		{`compare --check 'echo >>count; [ $(wc -l <count) != 3 ]' job`, ": --check: it failed (exit status 1).\nWhat follows is of the 2 that ended well.", 1},
		{`seq 3 >in; { read first; compare --max-runs 4 sh -c 'job; read x; echo energy = $x'; } <in`, "is 2 in every run", 0},
		{`export SKEIN_MODE=off; compare --max-runs 4 job`, "Skein's runs were in mode off", 0},
		{`compare --max-runs 4 sh -c 'job; [ ! -f "$SKEIN_REPORT" ] || sed -i "1s/^/\xef\xbb\xbf/" "$SKEIN_REPORT"'`, "256.0 MiB with Skein", 0},
	} {
		t.Run(c.line, func(t *testing.T) {
			if r := newWorkplace(t).shell(c.line); r.Status != c.status || !strings.Contains(r.Stdout, c.want) {
				t.Errorf("status %d, want %d and %q in:\n%s", r.Status, c.status, c.want, r.Output())
			}
		})
	}
}

func TestCompareNamesNoHost(t *testing.T) {
	out := newWorkplace(t).shell(`compare --max-runs 4 --json job`).OK(t).Stdout
	if !strings.Contains(out, `"matrix"`) || strings.Contains(out, "node1") || strings.Contains(out, ".skein-runs") {
		t.Error(out)
	}
}

func TestCompareRefuses(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ line, want string }{
		{`compare`, "name the command"},
		{`compare --max-runs 3 job`, "must be at least 4"},
		{`compare ""`, "name the command"},
		{`compare 'mpirun -n 2 skein run job'`, "take the quotes off it"},
		{`compare OMP_NUM_THREADS=1 job`, "start the command with: env OMP_NUM_THREADS=1"},
		{`echo input | compare sh -c 'read line && job'`, "the runs get no input"},
		{`compare --check --json job`, "--check needs a value"},
		{`compare absent`, "cannot run absent"},
		{`compare sh -c 'echo no such input; exit 3'`, "run 1, plain MPI: it failed (exit status 3).\nIts output ends:\n    no such input"},
		{`compare sh -c 'job; [ "$SKEIN_MODE" = off ]'`, "run 2, with Skein: it failed"},
		{`compare --timeout 200ms sleep 60`, "still running after 200ms.\nIf it needs longer, raise --timeout."},
		{`compare echo energy = 1`, "it never loaded Skein"},
		{`compare sh -c 'job; echo { >"$SKEIN_REPORT"'`, "its report cannot be read"},
		{`compare sh -c 'job; : >"$SKEIN_REPORT"'`, "it is empty"},
		{`compare env SKEIN_MODE=always job`, "ran with SKEIN_MODE=always where Skein was to be off"},
	} {
		t.Run(c.line, func(t *testing.T) {
			w := newWorkplace(t)
			w.wantRefusal(w.shell(c.line), c.want)
		})
	}
}

func TestCompareKeepsTheRunsBeforeAStop(t *testing.T) {
	t.Parallel()
	for sixth, want := range map[string]string{
		`kill -INT $PPID; sleep 60`:  "interrupt",
		`kill -QUIT $PPID; sleep 60`: "quit",
		`exit 3`:                     "exit status 3",
		`sleep 60`:                   "still running after 3s",
	} {
		t.Run(want, func(t *testing.T) {
			w := newWorkplace(t)
			r := w.shell(`compare --json --timeout 3s sh -c 'echo >>count; [ $(wc -l <count) != 6 ] || { ` + sixth + `; }; job'`)
			w.wantRefusal(r, want)
			var got compare.Result
			if err := json.Unmarshal([]byte(r.Stdout), &got); err != nil {
				t.Fatal(err)
			}
			if len(got.Runs) != 5 || got.Speedup.Pairs != 1 || got.Verdict != compare.CannotTell || !strings.Contains(got.Stopped, want) ||
				got.Bytes.Plain != 4*got.Bytes.Skein || got.Answers[0].Agreement != compare.Same || got.Machine.CPUs == 0 {
				t.Error(r.Stdout)
			}
		})
	}
}

func TestRunsStopWhenNothingReadsTheirProgress(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"compare", "tune"} {
		t.Run(command, func(t *testing.T) {
			w := newWorkplace(t)
			w.shell(command + ` sh -c 'echo >>count; until [ -f closed ]; do sleep 0.05; done; job' 2>&1 | { head -c 1; exec <&-; : >closed; }`).OK(t)
			if runs := strings.Count(w.read("count"), "\n"); runs > 3 {
				t.Errorf("there were %d runs", runs)
			}
		})
	}
}
