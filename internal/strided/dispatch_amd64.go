//go:build !purego

package strided

import (
	"golang.org/x/sys/cpu"

	"github.com/skein-hpc/skein/internal/memory"
)

// sumBytes is how much of dst one pass of the vector sum fills.
const sumBytes = 256

func copyBox[T Float](dst, src []T, s *Shape) {
	if !cpu.X86.HasAVX2 {
		copyGo(dst, src, s)
		return
	}
	w := memory.SizeOf[T]()
	copyAVX2(&memory.Bytes(dst)[0], &memory.Bytes(src)[0], s.Len*w, s.Rows, s.Planes,
		s.Dst.Row*w, s.Dst.Plane*w, s.Src.Row*w, s.Src.Plane*w)
}

func weightedSum[T Float](dst, src []T, starts []int, weights []T) {
	switch w := memory.SizeOf[T](); {
	case !cpu.X86.HasAVX2 || len(dst)*w < sumBytes:
		weightedSumGo(dst, src, starts, weights)
	case w == 4:
		sum32AVX2(memory.Bytes(dst), memory.Bytes(src), starts, memory.Bytes(weights))
	default:
		sum64AVX2(memory.Bytes(dst), memory.Bytes(src), starts, memory.Bytes(weights))
	}
}
