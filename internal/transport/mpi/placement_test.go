//go:build cgo && linux

package mpi

import (
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOwnCores(t *testing.T) {
	on := func(machine, from, to int) (p place) {
		p.machine = machine
		for core := from; core < to; core++ {
			p.cores.Set(core)
		}
		return p
	}
	for name, c := range map[string]struct {
		places []place
		want   int
	}{
		"a core each":           {[]place{on(0, 0, 1), on(0, 1, 2)}, 1},
		"a socket between them": {[]place{on(0, 0, 16), on(0, 0, 16)}, 0},
		"a machine each":        {[]place{on(0, 0, 16), on(1, 0, 12)}, 12},
		"some in common":        {[]place{on(0, 60, 70), on(0, 67, 200), on(1, 60, 70)}, 7},
	} {
		if got := coresOf(c.places).Own; got != c.want {
			t.Errorf("%s: %d, not %d", name, got, c.want)
		}
	}
}

func TestSharers(t *testing.T) {
	on := func(machine int, cores unix.CPUSet) place { return place{machine: machine, cores: cores} }
	for _, c := range []struct {
		name   string
		places []place
		want   int
	}{
		{"a core each", []place{on(0, unix.CPUSet{1}), on(0, unix.CPUSet{2})}, 1},
		{"bound to one core", []place{on(0, unix.CPUSet{1}), on(0, unix.CPUSet{1})}, 2},
		{"a machine each", []place{on(0, unix.CPUSet{1}), on(1, unix.CPUSet{1})}, 1},
		{"three on two cores", slices.Repeat([]place{on(0, unix.CPUSet{3})}, 3), 2},
		{"a socket between them", slices.Repeat([]place{on(0, unix.CPUSet{0xff})}, 8), 1},
		{"eight on each core", slices.Repeat([]place{on(0, unix.CPUSet{1}), on(0, unix.CPUSet{2})}, 8), 8},
	} {
		if got := coresOf(c.places).Sharers; got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}
