package testenv

import (
	"bytes"
	"os"
	"testing"
)

// Golden checks got against the file at path. With SKEIN_TEST_UPDATE set, it
// writes the file instead.
func Golden(tb testing.TB, path string, got []byte) {
	tb.Helper()
	if os.Getenv("SKEIN_TEST_UPDATE") != "" {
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
