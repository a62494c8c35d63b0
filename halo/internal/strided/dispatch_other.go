//go:build !amd64 || purego

package strided

func copyBox[T Float](dst, src []T, s *Shape) { copyGo(dst, src, s) }

func weightedSum[T Float](dst []T, stride int, src []T, terms []Rows, weights []T, n, count int) {
	weightedSumGo(dst, stride, src, terms, weights, n, count)
}

func prefetch[T Float](_ []T, _, _, _ int) {}
