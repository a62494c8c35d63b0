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
	weights     [MaxParents]W
	lastOutlier W // the outlier that was last written in full
}

func newPredictor[W kernel.Word, T kernel.Float](c *Coder) (p predictor[W, T]) {
	p.Coder = c
	weights := kernel.As[T](p.weights[:])
	for j, w := range &c.model.weights {
		weights[j] = T(w)
	}
	return p
}

// parentPage is the page of a parent that starts at index at.
func (p *predictor[W, T]) parentPage(parent, at int) []W {
	return kernel.As[W](p.model.parents[parent].Pages[at*memory.SizeOf[W]()/PageBytes][:])
}

// predict predicts the page that starts at index at. It also returns that page
// of the array.
func (p *predictor[W, T]) predict(at int) (predictions, values []W) {
	var terms [MaxParents][]W
	for j := range p.model.count {
		terms[j] = p.parentPage(j, at)
	}
	predictions, values = kernel.As[W](p.predictions[:]), memory.View[W](p.values)[at:]
	n := min(len(predictions), len(values))
	// Pages are whole, so a short array can be predicted as a longer one, which the assembly takes.
	kernel.Blend(predictions[:max(n, kernel.BlendStep)], terms[:p.model.count], p.weights[:p.model.count])
	return predictions[:n], values[:n]
}

// appendPredicted may add a flag to the body's form, which is dst[form].
func appendPredicted[W kernel.Word, T kernel.Float](c *Coder, dst []byte, form int) []byte {
	p := newPredictor[W, T](c)
	if dst = c.numbering.append(dst); c.model.form() == formFitted {
		dst = append(dst, memory.Bytes(p.weights[:c.model.count])...)
	}
	lengths, tails, used := wire.Resize(&c.lengths, c.count()+huffman.Slack)[:c.count()], wire.Resize(&c.tails, c.Bytes+kernel.TailSlack), 0
	c.stored = c.stored[:0]
	for at := 0; at < len(lengths); at += PageBytes / c.Width {
		var codes kernel.Codes
		if c.numbering.onGrid {
			codes = c.codes.From(at)
		}
		predictions, values := p.predict(at)
		residuals(&c.numbering, predictions, values, codes)
		for i := range c.outliersIn(at, len(values)).All() {
			predictions[i] = 0
		}
		if used += kernel.CutTails(lengths[at:], tails[used:], predictions); c.outliers != nil {
			p.markOutliers(lengths[at:], at, values)
		}
	}
	if base, suits := nibbleBase(lengths, c.Messages); suits {
		dst[form] |= nibblesFlag
		dst = appendNibbles(dst, lengths, base)
	} else {
		dst = c.entropy.Append(dst, lengths)
	}
	return append(append(dst, c.stored...), tails[:used]...)
}

func readPredicted[W kernel.Word, T kernel.Float](c *Coder, r *wire.Reader, nibbles bool) {
	p := newPredictor[W, T](c)
	c.numbering = readNumbering(r, c.Width)
	if c.model.form() == formFitted {
		copy(memory.Bytes(p.weights[:]), r.Take(c.model.count*c.Width))
	}
	for j, w := range kernel.As[T](p.weights[:]) {
		c.weights[j] = float64(w)
	}
	lengths := wire.Resize(&c.lengths, c.count()+huffman.Slack)[:c.count()]
	if nibbles {
		readNibbles(lengths, r)
	} else {
		c.entropy.Read(lengths, r)
	}
	stored, anyOutlier := takeOutliers(r, lengths, c.Width)
	for at := 0; at < len(lengths) && !r.Failed(); at += PageBytes / c.Width {
		predictions, values := p.predict(at)
		residuals, tails := kernel.As[W](c.residuals[:])[:len(values)], r.Rest()
		if room := c.Width*len(values) + kernel.TailSlack; len(tails) < room {
			tails = wire.Resize(&c.tails, room)
			copy(tails, r.Rest())
		}
		r.Take(kernel.JoinTails(residuals, lengths[at:], tails))
		if correct(&c.numbering, values, residuals, predictions); anyOutlier {
			p.restoreOutliers(values, at, lengths[at:], &stored)
		}
	}
}
