package testenv

import "testing"

func TestRanksFormOneJobWithOnlyTheirOwnSettings(t *testing.T) {
	t.Setenv("SKEIN_MODE", "off")
	EachMPI(t, func(t *testing.T, m MPI) {
		job := Job{Ranks: 2, Env: []string{"GREETING=hello"}}
		got := m.Run(t, job, m.Compile(t, "testdata/hello.c")).OK(t).Stdout
		if want := "2 hello clean\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
