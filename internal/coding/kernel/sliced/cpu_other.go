//go:build !(amd64 || arm64) || purego

package sliced

func vectorLoops() []*loops { return nil }
