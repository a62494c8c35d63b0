//go:build !cgo || !linux

package inherited

// Ignore does nothing in this build.
func Ignore() {}

func restore() {}
