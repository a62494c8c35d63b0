package series

import (
	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/coding/series/huffman"
	"github.com/skein-hpc/skein/internal/memory"
)

// predictor predicts an array one page at a time, so that all its passes stay
// in the L1 cache.
type predictor[W kernel.Word, T kernel.Float] struct {
	*Coder
	weights   [MaxParents]W
	lastStray W // the outlier that was last written in full
}

func newPredictor[W kernel.Word, T kernel.Float](c *Coder) (p predictor[W, T]) {
	p.Coder = c
	for j, w := range c.recipe.weights {
		kernel.As[T](p.weights[:])[j] = T(w)
	}
	return p
}

// parentPage is the page of a parent that starts at index at.
func (p *predictor[W, T]) parentPage(parent, at int) []W {
	return memory.View[W](p.recipe.parents[parent].page(at * memory.SizeOf[W]() / PageBytes))
}

// predict predicts the page that starts at index at. It also returns that page
// of the array.
func (p *predictor[W, T]) guess(at int) (guesses, values []W) {
	var terms [MaxParents][]W
	for j := range p.recipe.count {
		terms[j] = p.parentPage(j, at)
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
	lengths, tails, used := wire.Resize(&c.lengths, c.count()+huffman.Slack)[:c.count()], wire.Resize(&c.tails, c.Bytes+kernel.TailSlack), 0
	c.stored = c.stored[:0]
	for at := 0; at < len(lengths); at += PageBytes / c.Width {
		var codes kernel.Codes
		if c.lattice.onGrid {
			codes = c.codes.From(at)
		}
		guesses, values := p.guess(at)
		misses(&c.lattice, guesses, values, codes)
		for i := range flagged(c.straysIn(at, len(values))) {
			guesses[i] = 0
		}
		if used += kernel.CutTails(lengths[at:], tails[used:], guesses); c.strays != nil {
			p.markStrays(lengths[at:], at, values)
		}
	}
	return append(append(c.entropy.Append(dst, lengths), c.stored...), tails[:used]...)
}

func readPredicted[W kernel.Word, T kernel.Float](c *Coder, r *wire.Reader) {
	p := newPredictor[W, T](c)
	c.lattice = readLattice(r, c.Width)
	for j := 0; j < c.recipe.count && c.recipe.fitted; j++ {
		p.weights[j] = W(r.Fixed(c.Width))
	}
	lengths := wire.Resize(&c.lengths, c.count()+huffman.Slack)[:c.count()]
	c.entropy.Read(lengths, r)
	stored, strayed := takeStrays(r, lengths, c.Width)
	for at := 0; at < len(lengths) && !r.Failed(); at += PageBytes / c.Width {
		guesses, values := p.guess(at)
		misses, tails := kernel.As[W](c.misses[:])[:len(values)], r.Rest()
		if room := c.Width*len(values) + kernel.TailSlack; len(tails) < room {
			tails = wire.Resize(&c.tails, room)
			copy(tails, r.Rest())
		}
		r.Take(kernel.JoinTails(misses, lengths[at:], tails))
		if correct(&c.lattice, values, misses, guesses); strayed {
			p.restoreStrays(values, at, lengths[at:], &stored)
		}
	}
}
