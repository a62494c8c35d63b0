//go:build linux && slow

// Package cases runs small, correct MPI programs under the drop-in, between the hosts of bench/netlab. Each
// shows one way in which a preloaded library can break a program, and prints "right" if it has not.
//
// A line "// run: MPI RANKS[/RANKS_PER_HOST] [ARG...]" in a case is one run with default settings. A line
// "// bound: MODE..." repeats each run in those modes, with a bound on every call.
package cases

import (
	"bufio"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// The cases' values are floats held in doubles, which this bound leaves as they are.
const bound = "SKEIN_BOUND=pointwise:1e-12"

// directives gives the words of each line that starts with a prefix.
func directives(source, prefix string) (lines [][]string) {
	for line := range strings.Lines(source) {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			lines = append(lines, strings.Fields(rest))
		}
	}
	return lines
}

func TestCases(t *testing.T) {
	testenv.Netlab(t)
	library := t.TempDir()
	testenv.Run(t, testenv.Job{Dir: testenv.Root(t), Limit: 8 * time.Minute}, "sh", "preload/build.sh", library).OK(t)
	paths, _ := filepath.Glob("testdata/*.c")
	if len(paths) == 0 {
		t.Fatal("there are no cases")
	}
	for _, path := range paths {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		modes := slices.Concat(directives(string(source), "// bound: ")...)
		for _, run := range directives(string(source), "// run: ") {
			t.Run(strings.TrimSuffix(filepath.Base(path), ".c")+" "+strings.Join(run, " "), func(t *testing.T) {
				t.Parallel()
				runCase(t, filepath.Join(library, "libskein.so"), path, run, modes)
			})
		}
	}
}

func runCase(t *testing.T, library, source string, run, boundedModes []string) {
	t.Helper()
	mpi, program := run[0], filepath.Join(t.TempDir(), "case")
	ranks, perHost, _ := strings.Cut(run[1], "/")
	testenv.Run(t, testenv.Job{}, testenv.Tool(t, "mpicc."+mpi), "-O1", "-w", source, "-o", program, "-lm", "-ldl", "-lpthread").OK(t)
	launch := func(settings ...string) string {
		options := []string{"-m", mpi, "-n", ranks, "-p", cmp.Or(perHost, "1"), "-r", "1gbit", "-t", "60", "-e", "LD_PRELOAD=" + library}
		for _, s := range settings {
			options = append(options, "-e", s)
		}
		return wantRight(t, mpi, slices.Concat(options, []string{"stdbuf", "-oL", program}, run[2:]))
	}
	launch()
	for _, mode := range boundedModes {
		if output := launch("SKEIN_MODE="+mode, bound, "SKEIN_LOSSY_CALLS=everything"); mode == "always" && strings.Contains(output, "reached no call") {
			t.Errorf("nothing was rounded:\n%s", output)
		}
	}
}

// wantRight runs netlab, and returns its output. MPICH 4.0 over TCP can hang in MPI_Finalize by itself, so its
// job is ended once it has printed "right", and only Open MPI's exit status counts.
func wantRight(t *testing.T, mpi string, args []string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Netlab(t), args...)
	pipe, err := cmd.StdoutPipe()
	if cmd.Env, cmd.Stderr = append(testenv.Environ(), "TMPDIR="+testenv.SessionDir(t)), cmd.Stdout; err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for s := bufio.NewScanner(pipe); s.Scan(); {
		if lines = append(lines, s.Text()); mpi == "mpich" && s.Text() == "right" {
			_ = cmd.Process.Kill() // It may have ended already. Its namespace of processes goes with it.
		}
	}
	output := strings.Join(lines, "\n")
	if err := cmd.Wait(); !slices.Contains(lines, "right") || err != nil && mpi != "mpich" {
		t.Errorf("%s: %v\n%s", cmd, err, output)
	}
	return output
}
