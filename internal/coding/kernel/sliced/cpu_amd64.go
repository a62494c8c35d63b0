//go:build !purego

package sliced

import "github.com/skein-hpc/skein/internal/coding/kernel"

func vectorLoops() []*loops {
	all := []*loops{
		{"AVX-512", cutAVX512, round32AVX512, round64AVX512, joinAVX512, scale32AVX512, scale64AVX512},
		{"AVX2", cutAVX2, round32AVX2, round64AVX2, joinAVX2, scale32AVX2, scale64AVX2},
	}
	for len(all) > 0 && all[0].name != kernel.Name() {
		all = all[1:]
	}
	return all
}
