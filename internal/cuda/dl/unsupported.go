//go:build !cgo || !linux

package dl

import "errors"

var errUnsupported = errors.New("loading a library needs a program built for Linux with cgo")

// Open fails in this build.
func Open(string, bool) (Library, error) { return 0, errUnsupported }

// Loads is constant in this build.
func Loads() uint64 { return 0 }

// Find finds nothing in this build.
func (Library) Find(string) Function { return 0 }

// Call cannot be reached in this build.
func (Function) Call(...uintptr) uintptr { panic(errUnsupported) }

// CallWithBlock cannot be reached in this build.
func (Function) CallWithBlock(*uintptr, int, *[128]byte, int) uintptr { panic(errUnsupported) }

// String cannot be reached in this build.
func String(uintptr) string { panic(errUnsupported) }
