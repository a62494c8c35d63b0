package plane

import (
	"github.com/skein-hpc/skein/internal/kernel"
	"github.com/skein-hpc/skein/internal/segment/wire"
)

// takeAhead takes up to n bytes of c.Ahead, as many as one pass over p can prefetch.
func (c *Coder) takeAhead(p *Plane, n int) (taken []byte) {
	n = min(n, 4*p.n)
	taken, c.Ahead = c.Ahead[:n], c.Ahead[n:]
	return taken
}

// measure gives the width of each group in p's blocks.
func (c *Coder) measure(p *Plane) []uint8 {
	kernel.Widths(wire.Resize(&c.widths, p.blocks()*kernel.BlockGroups), p.data[history:], c.takeAhead(p, len(c.Ahead)*3/8))
	return c.widths
}

func (c *Coder) appendPacked(dst []byte, p *Plane) []byte {
	widths := c.measure(p)
	used := widths[:p.groups()]
	wire.Fill(widths[len(used):], used[len(used)-1]) // so that absent groups need no more planes
	return kernel.Pack(kernel.AppendWidths(dst, widths), p.data[history:], used, c.takeAhead(p, len(c.Ahead)))
}

func (c *Coder) readPacked(p *Plane, r *wire.Reader) {
	widths := wire.Resize(&c.widths, p.blocks()*kernel.BlockGroups)
	if r.Advance(kernel.ReadWidths(widths, r.Rest())); !r.Failed() {
		r.Advance(kernel.Unpack(p.data[history:], r.Rest(), widths[:p.groups()]))
	}
}
