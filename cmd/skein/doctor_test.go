package main

import (
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/skein-hpc/skein/internal/config"
)

func TestDoctorListsEverySetting(t *testing.T) {
	t.Setenv("SKEIN_BOUND_SEND", "abs:1")
	var d diagnosis
	d.settings()
	text, names := d.text.String(), []string{"SKEIN_RANKS", "SKEIN_MPI_LIB", "SKEIN_CHECK", "SKEIN_BOUND_<CALL>", "SKEIN_CUDA_LIB", "SKEIN_NCCL_LIB"}
	for _, v := range config.Flagged() {
		names = append(names, v.Name)
	}
	for _, name := range names {
		if strings.Count(text, name+"=")+strings.Count(text, name+" is not set") != 1 {
			t.Errorf("%s is not once in:\n%s", name, text)
		}
	}
	if !strings.Contains(text, "SKEIN_BOUND_SEND=abs:1 (from the environment)") {
		t.Errorf("the bound that is set is not in:\n%s", text)
	}
	for _, setting := range regexp.MustCompile(`(?m)(SKEIN_\w+)=([^(\n]*)`).FindAllStringSubmatch(text, -1) {
		t.Setenv(setting[1], setting[2])
	}
	if _, err := config.LoadDropIn(os.Getenv, false); err != nil {
		t.Errorf("the settings cannot be given as they are printed: %v", err)
	}
}

func TestDoctorNamesTheTransport(t *testing.T) {
	for _, c := range []struct{ mpi, rdma, env, want string }{
		{"Open MPI v4.1", "", "", "TCP, which Skein can compress"},
		{"Open MPI v4.1", "mlx5_0", "", "probably not TCP"},
		{"Open MPI v4.1", "mlx5_0", "OMPI_MCA_btl=self,tcp", "probably not TCP"}, // UCX may still be chosen over any btl.
		{"Open MPI v4.1", "mlx5_0", "OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp", "TCP, which"},
		{"Open MPI v5.0", "", "OMPI_MCA_pml=ob1 OMPI_MCA_btl=^tcp", "not TCP, by OMPI_MCA_btl=^tcp"},
		{"Open MPI v5.0", "", "OMPI_MCA_pml=ob1 OMPI_MCA_btl=^openib", "TCP, which"},
		{"MPICH 4.0", "mlx5_0", "UCX_TLS=rc,sm", "not TCP, by UCX_TLS=rc,sm"},
		{"MPICH 4.0", "mlx5_0", "UCX_TLS=rc,tcp", "probably not TCP"},
		{"Intel MPI", "mlx5_0", "FI_PROVIDER=tcp;ofi_rxm", "TCP, which"},
		{"MPICH 4.0", "", "SKEIN_SOCKET_MEMORY=0", "left alone"},
	} {
		env := map[string]string{}
		for entry := range strings.FieldsSeq(c.env) {
			name, value, _ := strings.Cut(entry, "=")
			env[name] = value
		}
		getenv := func(name string) string { return env[name] }
		s, err := config.Load(getenv)
		if got := describeTransport(c.mpi, strings.Fields(c.rdma), &s, getenv); err != nil || !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v: %s, %v", c, got, err)
		}
	}
}

func TestProgramsThatCannotStartAreExplained(t *testing.T) {
	t.Chdir(t.TempDir())
	for text, want := range map[string]string{
		"#! /bin/sh -e\n":     "",
		"#!/bin/sh\r\n":       "Windows line ends",
		"#!/absent/python\n":  "interpreter /absent/python is not",
		"\ufeff#!/bin/sh\n":   "neither a Linux program",
		"./app\n":             "neither a Linux program",
		"#!\n":                "neither a Linux program",
		"":                    "neither a Linux program",
		"\x7fELF\x02\x01\x01": "damaged",
	} {
		if err := os.WriteFile("program", []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
		finding, err := describeProgram(t.Context(), "./program")
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("doctor on %q: %q, %v, want %q", text, finding, err, want)
		}
		if err := explainExec("./program", syscall.ENOEXEC); !strings.Contains(err.Error(), want) {
			t.Errorf("run on %q: %v, want %q", text, err, want)
		}
	}
}

func TestDoctorIgnoresTheProgramsArguments(t *testing.T) {
	cmd := newDoctorCommand()
	if err := cmd.ParseFlags([]string{"lmp", "-in", "in.melt"}); err != nil || cmd.ValidateArgs(cmd.Flags().Args()) != nil {
		t.Errorf("they were refused: %v", err)
	}
}
