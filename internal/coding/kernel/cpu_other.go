//go:build !amd64 || purego

package kernel

func instructionSets() []instructionSet { return nil }
