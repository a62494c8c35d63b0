//go:build linux

// Package sockets tests the drop-in's socket layer by itself, on real TCP connections and without MPI.
// It is always built with AddressSanitizer and UBSan.
package sockets

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

var options = strings.Fields("-O1 -g -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -pthread -fsanitize=address,undefined -fno-sanitize-recover=all")

func TestSocketLayer(t *testing.T) {
	dir, cc := t.TempDir(), testenv.Tool(t, "cc")
	sources, _ := filepath.Glob(filepath.Join(testenv.Root(t), "preload", "shim", "socket", "*.c"))
	testenv.Run(t, testenv.Job{Dir: dir}, cc, slices.Concat(options, []string{"-c"}, sources)...).OK(t)
	objects, _ := filepath.Glob(filepath.Join(dir, "*.o"))
	build := func(name string) string {
		program := filepath.Join(dir, name)
		testenv.Run(t, testenv.Job{}, cc, slices.Concat(options, objects, []string{"testdata/" + name + ".c", "-o", program, "-ldl"})...).OK(t)
		return program
	}
	wantOK := func(t *testing.T, program string, args ...string) {
		t.Helper()
		if r := testenv.Run(t, testenv.Job{}, program, args...).OK(t); r.Stdout != "ok\n" {
			t.Errorf("it printed %q", r.Output())
		}
	}

	streams := build("streams")
	for name, first := range map[string]string{"long pieces": "1", "short pieces": "1000"} {
		t.Run("random streams of "+name, func(t *testing.T) { wantOK(t, streams, first, "72") })
	}

	polls := build("polls")
	t.Run("polls give the kernel's answer", func(t *testing.T) {
		for seed := range 3 {
			wantOK(t, polls, strconv.Itoa(seed))
		}
	})

	cases := build("cases")
	for name := range strings.FieldsSeq(testenv.Run(t, testenv.Job{}, cases).OK(t).Stdout) {
		if name != "damage" {
			t.Run(name, func(t *testing.T) { wantOK(t, cases, name) })
		}
	}
	t.Run("damage ends the process", func(t *testing.T) {
		for seed := range 8 {
			if r := testenv.Run(t, testenv.Job{}, cases, "damage", strconv.Itoa(seed)); r.Status != 1 || !strings.Contains(r.Stderr, "is damaged") {
				t.Errorf("seed %d: status %d and %q", seed, r.Status, r.Output())
			}
		}
	})
}
