// Package testenv finds what tests need from the machine: MPI installations,
// programs and data. A test that lacks one is skipped with its name, or fails
// where the variable CI is set.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Missing ends a test that cannot run here, and says what it lacks.
func Missing(tb testing.TB, format string, args ...any) {
	tb.Helper()
	if os.Getenv("CI") != "" {
		tb.Fatalf("CI must not skip this test, which needs "+format, args...)
	}
	tb.Skipf("needs "+format, args...)
}

// Tool is the path of a program, given by name or by path.
func Tool(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(tb, "the program %s", name)
	}
	return path
}

// Data is the absolute path of a file such as "fields/navy_uwind.f32" under the
// directory that SKEIN_DATA names. A relative SKEIN_DATA starts at [Root].
func Data(tb testing.TB, name string) string {
	tb.Helper()
	dir := os.Getenv("SKEIN_DATA")
	if dir == "" {
		Missing(tb, "%s from the data directory, and SKEIN_DATA is not set", name)
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(Root(tb), dir)
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil {
		Missing(tb, "data: %v", err)
	}
	return path
}

// Root is the directory of the module's go.mod.
func Root(tb testing.TB) string {
	tb.Helper()
	dir, err := os.Getwd()
	if err != nil {
		tb.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "internal", "testkit")); err == nil {
			return dir
		}
	}
	tb.Fatal("the test is not running inside Skein's source tree")
	return ""
}

// Environ is this process's environment without the settings of whoever runs
// the tests, which would change what a child process does.
func Environ() []string {
	var env []string
	for _, entry := range os.Environ() {
		setting := strings.HasPrefix(entry, "SKEIN_") || strings.HasPrefix(entry, "ADACOMP_")
		if !setting || slices.Contains(placeVariables, strings.SplitN(entry, "=", 2)[0]) || strings.HasPrefix(entry, "SKEIN_TEST_") {
			env = append(env, entry)
		}
	}
	return env
}

// placeVariables say where things are on this machine, and are not settings.
var placeVariables = []string{"SKEIN_DATA", "SKEIN_CUDA_LIB", "SKEIN_NCCL_LIB"}
