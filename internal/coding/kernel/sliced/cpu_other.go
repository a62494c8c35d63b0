//go:build !amd64 || purego

package sliced

func vectorLoops() []*loops { return nil }
