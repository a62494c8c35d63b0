//go:build !purego

package kernel

// Go runs on no arm64 processor without NEON.
func instructionSets() []instructionSet { return []instructionSet{{"NEON", enterNEON}} }
