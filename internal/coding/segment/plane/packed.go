package plane

import (
	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
)

// resizeWidths makes room in c.widths for each group in p's blocks.
func (c *Coder) resizeWidths(p *Plane) []uint8 {
	return wire.Resize(&c.widths, p.blocks()*kernel.BlockGroups)
}

// measure sets c.widths to the bit width of each group of p.
func (c *Coder) measure(p *Plane) { kernel.Widths(c.resizeWidths(p), p.data[margin:]) }

// packedSize is the number of bytes that groups of c.widths take when packed.
func (c *Coder) packedSize() (bytes int) {
	for _, w := range c.widths {
		bytes += int(w)
	}
	return bytes
}

// appendPacked appends c.residuals, bit-packed. c.widths must hold their
// widths.
func (c *Coder) appendPacked(dst []byte) []byte {
	used := c.widths[:c.residuals.groups()]
	wire.Fill(c.widths[len(used):], used[len(used)-1]) // so that padding groups do not lengthen the record of widths
	return kernel.Pack(kernel.AppendWidths(dst, c.widths), c.residuals.data[margin:], used, c.Ahead.Take(1, 1))
}

func (c *Coder) readPacked(p *Plane, r *wire.Reader) {
	widths := c.resizeWidths(p)
	if r.Advance(kernel.ReadWidths(widths, r.Rest())); !r.Failed() {
		r.Advance(kernel.Unpack(p.data[margin:], r.Rest(), widths[:p.groups()], c.Ahead.Take(1, 2)))
	}
}
