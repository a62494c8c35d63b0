package main

import (
	"errors"
	"io/fs"
	"os"
	"testing"
)

func TestFindProgramInTheWorkingDirectory(t *testing.T) {
	inDirectoryWith(t, map[string]string{"solver": ""})
	if _, err := findProgram("solver"); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("a file that is not executable gave %v", err)
	}
	if err := os.Chmod("solver", 0o755); err != nil {
		t.Fatal(err)
	}
	if path, err := findProgram("solver"); path != "./solver" || err != nil {
		t.Errorf("got %q, %v", path, err)
	}
}
