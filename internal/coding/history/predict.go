package history

import (
	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/memory"
)

// predictor guesses an array a page at a time, so that all its passes stay in the nearest cache.
type predictor[W kernel.Word, T kernel.Float] struct {
	*Coder
	weights [MaxParents]W
}

func newPredictor[W kernel.Word, T kernel.Float](c *Coder) (p predictor[W, T]) {
	p.Coder = c
	for j, w := range c.recipe.weights {
		kernel.As[T](p.weights[:])[j] = T(w)
	}
	return p
}

// guess predicts the page that starts at a value. It also gives that page of the array.
func (p *predictor[W, T]) guess(at int) (guesses, values []W) {
	var terms [MaxParents][]W
	page := at * p.Width / PageBytes
	for j, parent := range p.recipe.parents[:p.recipe.count] {
		terms[j] = memory.View[W](parent.page(page))
	}
	guesses = kernel.As[W](p.guesses[:])[:len(terms[0])]
	kernel.Blend(guesses, terms[:p.recipe.count], p.weights[:p.recipe.count])
	return guesses, memory.View[W](p.values)[at:][:len(guesses)]
}

func appendPredicted[W kernel.Word, T kernel.Float](c *Coder, dst []byte) []byte {
	p := newPredictor[W, T](c)
	if dst = c.lattice.append(dst); c.recipe.fitted {
		for _, w := range p.weights[:c.recipe.count] {
			dst = wire.AppendFixed(dst, uint64(w), c.Width)
		}
	}
	lengths, tails, used := wire.Resize(&c.lengths, c.count()), wire.Resize(&c.tails, c.Bytes+kernel.TailSlack), 0
	for at := 0; at < len(lengths); at += PageBytes / c.Width {
		guesses, values := p.guess(at)
		if c.lattice.onGrid {
			for i, g := range kernel.As[T](guesses) {
				guesses[i] = W(kernel.Zigzag(uint32(c.codes[at+i]) - c.lattice.code(float64(g))))
			}
		} else {
			kernel.Misses(guesses, values, guesses, c.lattice.shift)
		}
		used += kernel.CutTails(lengths[at:], tails[used:], guesses)
	}
	c.streams.Entropy = true
	return append(c.streams.Append(dst, lengths), tails[:used]...)
}

func readPredicted[W kernel.Word, T kernel.Float](c *Coder, r *wire.Reader) {
	p := newPredictor[W, T](c)
	c.lattice = readLattice(r, c.Width)
	for j := 0; j < c.recipe.count && c.recipe.fitted; j++ {
		p.weights[j] = W(r.Fixed(c.Width))
	}
	lengths, grid := wire.Resize(&c.lengths, c.count()), gridOf[W](&c.lattice)
	c.streams.Read(lengths, r)
	for at := 0; at < len(lengths) && !r.Failed(); at += PageBytes / c.Width {
		guesses, values := p.guess(at)
		misses, tails := kernel.As[W](c.misses[:])[:len(values)], r.Rest()
		if room := 8*len(values) + kernel.TailSlack; len(tails) < room {
			tails = wire.Resize(&c.tails, room)
			copy(tails, r.Rest())
		}
		if r.Take(kernel.JoinTails(misses, lengths[at:], tails)); !c.lattice.onGrid {
			kernel.Correct(values, misses, guesses, c.lattice.shift)
			continue
		}
		codes := wire.Resize(&c.codes, len(values))
		for i, g := range kernel.As[T](guesses) {
			codes[i] = int32(c.lattice.code(float64(g)) + kernel.Unzigzag(uint32(misses[i])))
		}
		grid.Dequantize(values, kernel.Codes{Low: codes})
	}
}
