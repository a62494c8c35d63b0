package testenv

import (
	"bytes"
	"os"
	"testing"
)

// Updating reports whether SKEIN_TEST_UPDATE asks for recorded results to be replaced.
func Updating() bool { return os.Getenv("SKEIN_TEST_UPDATE") != "" }

// Golden checks got against the file at path, or writes the file if [Updating].
func Golden(tb testing.TB, path string, got []byte) {
	tb.Helper()
	if Updating() {
		if err := os.WriteFile(path, got, 0o644); err != nil {
			tb.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	if !bytes.Equal(got, want) {
		tb.Errorf("the result differs from %s\ngot:\n%s\nwant:\n%s", path, got, want)
	}
}
