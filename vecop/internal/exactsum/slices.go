package exactsum

import "github.com/skein-hpc/skein/vecop/internal/vecmath"

const (
	// Fewer than minFold terms are quicker to add one by one than with [vecmath.Folded.Fold].
	minFold = 16
	// Folding a block needs a limit on its terms' exponents, which is guessed from earlier terms. These margins, in
	// bits, are added to the guess for a full fold and for a quick one.
	margin, quickMargin = 12, 5
	// After maxFolds folds of a block, what remains is quicker to add term by term.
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
		limit, quick := guessLimit(x, y), true
		for len(x) >= minFold {
			n := min(len(x), vecmath.FoldLen)
			if quick {
				limit, quick = s.tryBlock(x[:n], y, limit+quickMargin)
			}
			if !quick {
				limit = s.addBlock(x[:n], y, limit+margin, scratch[:n])
			}
			if x = x[n:]; y != nil {
				y = y[n:]
			}
		}
	}
	s.addEach(x, y)
}

// guessLimit guesses the terms' [vecmath.Limit] from the first few. A wrong guess costs time and nothing else.
func guessLimit(x, y []float64) int {
	limit := vecmath.Limit(0)
	for i, v := range x[:minFold/2] {
		if y != nil {
			v *= y[i]
		}
		limit = max(limit, vecmath.Limit(v))
	}
	return limit
}

// fold folds terms that are probably below 2^guess, and folds again if they were not. It fails only if a term is
// huge or not finite.
func fold(f *vecmath.Folded, rest, x, y []float64, guess int) bool {
	guess = min(guess, vecmath.MaxFoldExponent)
	f.Fold(rest, x, y, guess)
	limit := f.Limit()
	if limit > guess && limit <= vecmath.MaxFoldExponent {
		f.Fold(rest, x, y, limit)
	}
	return limit <= vecmath.MaxFoldExponent
}

// tryBlock adds the terms if one quick fold takes all their bits, and gives their true limit.
func (s *Sum) tryBlock(x, y []float64, guess int) (limit int, added bool) {
	var f vecmath.Folded
	if added = fold(&f, nil, x, y, guess) && f.Complete(); added {
		s.addParts(&f)
	}
	return f.Limit(), added
}

// addBlock adds a block of terms of any magnitudes, and returns their true limit.
func (s *Sum) addBlock(x, y []float64, guess int, rest []float64) (limit int) {
	var f vecmath.Folded
	ok := fold(&f, rest, x, y, guess)
	if limit = f.Limit(); !ok {
		s.addEach(x, y)
		return limit
	}
	for folds := 1; ; folds++ {
		s.addParts(&f)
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

func (s *Sum) addParts(f *vecmath.Folded) {
	for count, exponent := range f.Parts() {
		s.addCount(count, exponent)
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
