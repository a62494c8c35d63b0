//go:build linux

package dropin

import (
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func TestRunBecomesTheProgram(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "script", `echo "$PPID $SKEIN_BOUND $LD_PRELOAD $*"; exit 42`)
	r := testenv.Run(t, testenv.Job{Dir: dir}, "sh", "-c", `echo $$; "$0" run --bound abs:1 sh script --help "a  b"; exit`, installed(t, "bin/skein"))
	shell, _, _ := strings.Cut(r.Stdout, "\n")
	if want := shell + "\n" + shell + " abs:1 " + installed(t, "lib/libskein.so") + " --help a  b\n"; r.Output() != want || r.Status != 42 {
		t.Errorf("status %d and %q, want 42 and %q", r.Status, r.Output(), want)
	}
}

func TestRunPreloadsNothingForAPlainJob(t *testing.T) {
	for flags, want := range map[string]string{"--mode off --report none": "", "--mode off": installed(t, "lib/libskein.so")} {
		r := testenv.Run(t, testenv.Job{}, "sh", "-c", `"$0" run `+flags+` printenv LD_PRELOAD`, installed(t, "bin/skein"))
		if got := strings.TrimSpace(r.Output()); got != want {
			t.Errorf("with %s, %q was preloaded", flags, got)
		}
	}
}

func TestCommandsNameWhatIsWrong(t *testing.T) {
	skein := installed(t, "bin/skein")
	static := cc(t, "static", "-static", "testdata/nothing.c")
	for _, c := range []struct{ env, args, want string }{
		{"", "run", "name the program"},
		{"", "run ./absent", "cannot run ./absent: stat ./absent: no such file"},
		{"", "run --bond abs:1 true", "unknown flag: --bond (see skein run --help)"},
		{"", "run --bound= true", "the flag --bound is empty"},
		{"", "run --bound 1e-4 true", `SKEIN_BOUND (from the flag --bound): "1e-4" is none of`},
		{"", "run --config absent true", "SKEIN_CONFIG (from the flag --config): open absent"},
		{"", "bench alreduce", `unknown command "alreduce"`},
		{"SKEIN_MODE=on", "doctor", `PROBLEM: SKEIN_MODE (from the environment): "on"`},
		{"SKEIN_MPI_LIB=/absent.so", "doctor", "PROBLEM: SKEIN_MPI_LIB"},
		{"", "doctor " + skein, "is a Go program"},
		{"", "doctor " + static, "is linked statically"},
		{"", "doctor " + cc(t, "whole", "-Wl,--defsym=PMPI_Init=main", "testdata/nothing.c"), "has its MPI linked in statically"},
	} {
		r := testenv.Run(t, testenv.Job{Env: strings.Fields(c.env)}, skein, strings.Fields(c.args)...)
		if r.Status != 1 || !strings.Contains(r.Output(), c.want) {
			t.Errorf("%s skein %s: status %d, want 1 and %q in:\n%s", c.env, c.args, r.Status, c.want, r.Output())
		}
	}
}

func TestDoctorSaysWhetherAProgramUsesMPI(t *testing.T) {
	doctor := func(t *testing.T, program string) string {
		t.Helper()
		return testenv.Run(t, testenv.Job{}, installed(t, "bin/skein"), "doctor", program).OK(t).Stdout
	}
	wantOnce(t, doctor(t, "sh"), "sh uses no MPI")
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		solver := compile(t, m, "sum", "-shared", "-fPIC")
		wantOnce(t, doctor(t, cc(t, "indirect", "testdata/nothing.c", "-Wl,--no-as-needed,--allow-shlib-undefined", solver)), "can be preloaded into")
	})
}

func TestDoctorFindsTheLaunchersMPI(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		name := map[testenv.Family]string{testenv.OpenMPI: "Open MPI", testenv.MPICH: "MPICH"}[m.Family]
		r := m.Run(t, on(1), installed(t, "bin/skein"), "doctor", compile(t, m, "sum")).OK(t)
		for _, want := range []string{"launcher  " + name, "MPI       " + m.Vendor(), installed(t, "lib/libskein.so"), "can be preloaded into"} {
			wantOnce(t, r.Stdout, want)
		}
	})
}
