package skein

import "cmp"

// Located is a number and where it is, such as a rank or a global index.
type Located[T cmp.Ordered] struct {
	Value T
	Index int
}

// MinLoc is a combine function, for [AllreduceFunc] and its kin, that keeps the least value with
// its index. Equal values give the lowest index. A NaN wins, so it is never hidden.
func MinLoc[T cmp.Ordered](acc, x []Located[T]) { keepBest(acc, x, -1) }

// MaxLoc is [MinLoc] for the greatest value.
func MaxLoc[T cmp.Ordered](acc, x []Located[T]) { keepBest(acc, x, +1) }

func keepBest[T cmp.Ordered](acc, x []Located[T], wanted int) {
	for i, candidate := range x {
		order := cmp.Compare(candidate.Value, acc[i].Value)
		if isNaN(candidate.Value) || isNaN(acc[i].Value) { // Compare puts NaN first.
			order *= -wanted
		}
		if order == wanted || order == 0 && candidate.Index < acc[i].Index {
			acc[i] = candidate
		}
	}
}

func isNaN[T cmp.Ordered](x T) bool { return x != x }
