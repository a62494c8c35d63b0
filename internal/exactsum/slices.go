package exactsum

import "github.com/skein-hpc/skein/internal/vecmath"

const (
	// Fewer terms than this are quicker added one by one.
	minFold = 16
	// margin is how many bits a block's terms may exceed those it was guessed from.
	margin = 16
	// After this many folds of a block, what remains is quicker added term by term.
	maxFolds = 4
)

// Scratch is working memory for adding slices.
type Scratch [vecmath.FoldLen]float64

// AddValues adds every x[i].
func (s *Sum) AddValues(x []float64, scratch *Scratch) { s.addTerms(x, nil, scratch) }

// AddProducts adds every x[i]·y[i]. A product is rounded as a float64 is, but never overflows.
func (s *Sum) AddProducts(x, y []float64, scratch *Scratch) { s.addTerms(x, y[:len(x)], scratch) }

// AddSquares adds every x[i]², rounded to 53 bits without overflow or underflow.
func (s *Sum) AddSquares(x []float64, scratch *Scratch) {
	if !vecmath.HasTiny(x) {
		s.addTerms(x, x, scratch)
		return
	}
	for _, v := range x {
		s.addUnbounded(v, v)
	}
}

// addTerms adds x, or its products with y if that is not nil.
func (s *Sum) addTerms(x, y []float64, scratch *Scratch) {
	if len(x) >= minFold {
		limit := guessLimit(x, y)
		for len(x) >= minFold {
			n := min(len(x), vecmath.FoldLen)
			limit = s.addBlock(x[:n], y, limit+margin, scratch[:n])
			if x = x[n:]; y != nil {
				y = y[n:]
			}
		}
	}
	s.addEach(x, y)
}

// guessLimit looks at a few terms. A wrong guess costs time and nothing else.
func guessLimit(x, y []float64) int {
	limit := vecmath.Limit(0)
	for i, v := range x[:4] {
		if y != nil {
			v *= y[i]
		}
		limit = max(limit, vecmath.Limit(v))
	}
	return limit
}

// addBlock adds terms that are probably below 2^guess, and gives their true limit.
func (s *Sum) addBlock(x, y []float64, guess int, rest []float64) (limit int) {
	var f vecmath.Folded
	guess = min(guess, vecmath.MaxFoldExponent)
	f.Fold(rest, x, y, guess)
	limit = f.Limit()
	if limit > vecmath.MaxFoldExponent {
		s.addEach(x, y)
		return limit
	}
	if limit > guess {
		f.Fold(rest, x, y, limit)
	}
	for folds := 1; ; folds++ {
		for _, p := range f.Parts() {
			s.addCount(p.Count, p.Exponent)
		}
		switch {
		case f.Complete():
			return limit
		case folds == maxFolds:
			s.addEach(rest, nil)
			return limit
		}
		f.Fold(rest, rest, nil, vecmath.Limit(vecmath.MaxAbs(rest)))
	}
}

func (s *Sum) addEach(x, y []float64) {
	for i, v := range x {
		if y != nil {
			s.addProduct(v, y[i])
		} else {
			s.Add(v)
		}
	}
}
