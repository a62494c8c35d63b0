//go:build !purego

package strided

import (
	"reflect"

	"golang.org/x/sys/cpu"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/memory"
)

//go:generate go run -C ../../../internal/coding/kernel/gen . -pkg strided -out ../../../../halo/internal/strided/avx2_amd64.s -stubs ../../../../halo/internal/strided/avx2_amd64.go

func copyBox[T skein.Number](dst, src []T, s *Shape) {
	const long = 2048 // the runtime copies rows of this many bytes more quickly than the kernel does
	w := memory.SizeOf[T]()
	if !cpu.X86.HasAVX2 || w < 4 || s.Len*w >= long {
		copyGo(dst, src, s)
		return
	}
	copyAVX2(&memory.Bytes(dst)[0], &memory.Bytes(src)[0], s.Len*w, s.Rows, s.Planes,
		s.Dst.Row*w, s.Dst.Plane*w, s.Src.Row*w, s.Src.Plane*w)
}

func weightedSum[T skein.Number](dst []T, stride int, src []T, terms []Rows, weights []T, n, count int) {
	if !cpu.X86.HasAVX2 || !isFloat[T]() {
		weightedSumGo(dst, stride, src, terms, weights, n, count)
		return
	}
	to, from, by := &memory.Bytes(dst)[0], &memory.Bytes(src)[0], &memory.Bytes(weights)[0]
	if memory.SizeOf[T]() == 4 {
		sum32AVX2(to, from, by, &terms[0].Start, len(terms), stride, n, count)
	} else {
		sum64AVX2(to, from, by, &terms[0].Start, len(terms), stride, n, count)
	}
}

func isFloat[T skein.Number]() bool {
	kind := reflect.TypeFor[T]().Kind()
	return kind == reflect.Float32 || kind == reflect.Float64
}

func prefetch[T skein.Number](data []T, n, count, stride int) {
	w := memory.SizeOf[T]()
	prefetchRows(&memory.Bytes(data)[0], n*w, count, stride*w)
}
