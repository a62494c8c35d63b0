//go:build !amd64 || purego

package strided

import "github.com/skein-hpc/skein"

func copyBox[T skein.Number](dst, src []T, s *Shape) { copyGo(dst, src, s) }

func weightedSum[T skein.Number](dst []T, stride int, src []T, terms []Rows, weights []T, n, count int) {
	weightedSumGo(dst, stride, src, terms, weights, n, count)
}

func prefetch[T skein.Number](_ []T, _, _, _ int) {}
