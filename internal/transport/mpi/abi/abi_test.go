package abi_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
)

func TestTablesMatchTheRealHeaders(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		switch {
		case m.Vendor() == "Intel(R) MPI": // Its package has no header of its own.
		case m.StandardABI:
			check(t, m, abi.Standard)
		case m.Family == testenv.OpenMPI:
			check(t, m, abi.OpenMPI)
		default:
			check(t, m, abi.MPICH)
		}
	})
}

// check runs a C program that prints each entry that differs from mpi.h.
func check(t *testing.T, m testenv.MPI, a abi.ABI) {
	t.Helper()
	var c strings.Builder
	c.WriteString("#include <mpi.h>\n#include <stddef.h>\n#include <stdint.h>\n#include <stdio.h>\nint main(void) {\n")
	same := func(header, ours string) {
		fmt.Fprintf(&c, "if ((intptr_t)(%s) != (intptr_t)(%s)) puts(%q);\n", header, ours, header)
	}
	for h := range abi.Handles {
		var symbol string
		value := fmt.Sprint(h.Value(a, func(name string) uintptr { symbol = name; return 0 }))
		if symbol != "" {
			value = "&" + symbol
		}
		same(h.String(), value)
	}
	for k := range abi.Constants {
		same(k.String(), fmt.Sprint(k.Value(a)))
	}
	same("UINTPTR_MAX >> (64 - 8 * sizeof(MPI_Comm))", fmt.Sprintf("%#x", a.HandleMask()))
	same("sizeof(MPI_Status) <= 32 && sizeof(MPI_Count) == 8 && sizeof(MPI_Aint) == 8", "1")
	same("MPI_MAX_LIBRARY_VERSION_STRING <= 8192 && MPI_MAX_ERROR_STRING <= 512", "1")
	c.WriteString("puts(\"checked\");\n}\n")

	source := filepath.Join(t.TempDir(), "check.c")
	if err := os.WriteFile(source, []byte(c.String()), 0o644); err != nil {
		t.Fatal(err)
	}
	program := m.Compile(t, source)
	if got := testenv.Run(t, testenv.Job{}, program).OK(t).Stdout; got != "checked\n" {
		t.Errorf("the %v table is wrong for:\n%s", a, got)
	}
}
