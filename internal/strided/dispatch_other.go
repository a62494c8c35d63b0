//go:build !amd64 || purego

package strided

func copyBox[T Float](dst, src []T, s *Shape) { copyGo(dst, src, s) }

func weightedSum[T Float](dst, src []T, starts []int, weights []T) {
	weightedSumGo(dst, src, starts, weights)
}
