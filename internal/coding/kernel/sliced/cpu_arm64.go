//go:build !purego

package sliced

// Go runs on no arm64 processor without NEON.
func vectorLoops() []*loops {
	return []*loops{{"NEON", cutNEON, round32NEON, round64NEON, joinNEON, scale32NEON, scale64NEON}}
}
