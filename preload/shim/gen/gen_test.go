package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	for name, text := range files() {
		if committed, err := os.ReadFile(filepath.Join("../..", name)); err != nil || string(committed) != text {
			t.Errorf("preload/%s is not what gen writes (%v): run go generate ./preload/shim/gen", name, err)
		}
	}
}
