//go:build !(amd64 || arm64) || purego

package kernel

func instructionSets() []instructionSet { return nil }
