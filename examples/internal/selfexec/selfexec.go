// Package selfexec lets an example's test binary act as the example itself, which spares its tests a second link.
package selfexec

import (
	"os"
	"path/filepath"
	"testing"
)

const name = "example-program"

// Main is the body of a TestMain. It runs main if the binary was started through [Path], and otherwise the tests.
func Main(m *testing.M, main func()) {
	if filepath.Base(os.Args[0]) == name {
		main()
		os.Exit(0)
	}
	os.Exit(m.Run())
}

// Path is a program that runs the example's main function.
func Path(tb testing.TB) string {
	tb.Helper()
	link := filepath.Join(tb.TempDir(), name)
	self, err := os.Executable()
	if err == nil {
		err = os.Symlink(self, link)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return link
}
