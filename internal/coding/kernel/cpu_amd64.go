//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

func instructionSets() []instructionSet {
	sets, x := []instructionSet{{"AVX2", enterAVX2}, {"AVX-512", enterAVX512}}, &cpu.X86
	switch {
	case !x.HasAVX2 || !x.HasBMI1 || !x.HasBMI2 || !x.HasPOPCNT:
		return nil
	case !x.HasAVX512F || !x.HasAVX512BW || !x.HasAVX512CD || !x.HasAVX512DQ || !x.HasAVX512VL,
		!x.HasAVX512VBMI || !x.HasAVX512VBMI2 || !x.HasAVX512BITALG || !x.HasAVX512GFNI:
		return sets[:1]
	default:
		return sets
	}
}
