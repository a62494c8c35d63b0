//go:build !purego

package vecmath

import "testing"

func TestFoldWithoutAVX512(t *testing.T) {
	defer func(was bool) { useWide = was }(useWide)
	useWide = false
	TestFoldIsExactAtItsLimits(t)
}
