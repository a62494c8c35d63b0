package halo

import (
	"fmt"
	"slices"
	"strings"
)

// Method is a way to exchange ghosts. Without a bound, all leave the same bits.
type Method int

// The methods.
const (
	// Auto times the methods that are available, and keeps the quickest. Goroutine ranks that outnumber the
	// processors take Runs or Pack, by the size of their surface, without timing.
	Auto Method = iota
	// Runs sends each run of consecutive regions straight from storage.
	Runs
	// Views maps a neighbor's regions side by side, and sends one message.
	Views
	// Shift exchanges one axis at a time, in two messages sent through views, and forwards the ghosts that earlier
	// axes brought. Only its first axis overlaps other work.
	Shift
	// OneSided reads each run from the neighbor's storage, which processes on one host map into their own memory.
	// It never compresses, and its reads may all be left to Finish. Auto takes it only if all ranks are on one host.
	OneSided
	// Pack copies through a buffer for each neighbor.
	Pack
)

var methodNames = []string{"auto", "runs", "views", "shift", "onesided", "pack"}

func (m Method) check() error {
	if m < Auto || m > Pack {
		return fmt.Errorf("method %d is outside the methods 0 to %d", int(m), int(Pack))
	}
	return nil
}

// String is auto, runs, views, shift, onesided or pack.
func (m Method) String() string {
	if m.check() != nil {
		return fmt.Sprintf("Method(%d)", int(m))
	}
	return methodNames[m]
}

// MarshalText gives what String does.
func (m Method) MarshalText() ([]byte, error) {
	return []byte(m.String()), callError("MarshalText", m.check())
}

// UnmarshalText reads what String gives, in either case.
func (m *Method) UnmarshalText(text []byte) error {
	i := slices.Index(methodNames, strings.ToLower(string(text)))
	if i < 0 {
		return callError("UnmarshalText", fmt.Errorf("method %q is not one of %s", text, strings.Join(methodNames, ", ")))
	}
	*m = Method(i)
	return nil
}
