//go:build !purego

package sliced

import "golang.org/x/sys/cpu"

func vectorLoops() (found []*loops) {
	x := &cpu.X86
	if !x.HasAVX2 || !x.HasBMI1 || !x.HasBMI2 {
		return nil
	}
	if x.HasAVX512F && x.HasAVX512BW && x.HasAVX512DQ && x.HasAVX512VL && x.HasAVX512VBMI && x.HasAVX512GFNI {
		found = append(found, &loops{"AVX-512", cutAVX512, round32AVX512, round64AVX512, joinAVX512, scale32AVX512, scale64AVX512})
	}
	return append(found, &loops{"AVX2", cutAVX2, round32AVX2, round64AVX2, joinAVX2, scale32AVX2, scale64AVX2})
}
