package plane

import (
	"encoding/binary"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
)

// Entropy coding cuts the residuals into bands of 16, and gives each band a
// class by their size. In a band of large residuals, each is split into leading
// bits and low bits. The split is placed so that the leading bits of all bands
// look alike, and one Huffman table suits them. The low bits are noise, and are
// only bit-packed.
const (
	classZero  = 0 // all zero
	classSmall = 1 // all from -2 to 1: four to a symbol, which gets below one bit a value
	maxClass   = kernel.Large + 31

	smallLen = kernel.Band / 4 // the symbols in a band of classSmall
)

type band = [kernel.Band]int32

func (p *Plane) bands() int { return (p.n + kernel.Band - 1) / kernel.Band }

func (p *Plane) band(b int) *band { return (*band)(p.data[margin+b*kernel.Band:]) }

// appendCoded appends the residuals in p, entropy-coded. c.widths must hold
// their widths.
func (c *Coder) appendCoded(dst []byte, p *Plane) []byte {
	widths, sums := c.widths[:2*p.bands()], wire.Resize(&c.costs, p.bands())
	kernel.BandSums(sums, p.data[margin:])
	classes, steps := wire.Resize(&c.classes, p.bands()), wire.Resize(&c.bytes, p.bands())
	small, largeBands, previous := c.small[:0], 0, uint8(0)
	for b, sum := range sums {
		class, low := uint8(classZero), uint8(0)
		if width := max(widths[2*b], widths[2*b+1]); width > 2 {
			low = lowBits(width, sum)
			class = kernel.Large + low
			largeBands++
		} else if width > 0 {
			class, small = classSmall, binary.LittleEndian.AppendUint32(small, joinSmall(p.band(b)))
		}
		widths[2*b], widths[2*b+1] = low, low
		classes[b], steps[b], previous = class, byte(zigzag(int32(class)-int32(previous))), class
	}
	c.small = small
	dst = c.Append(c.Append(dst, steps), small)
	large := wire.Resize(&c.bytes, p.bands()*kernel.Band)[:largeBands*kernel.Band]
	kernel.SplitBands(large, p.data[margin:], classes)
	return kernel.Pack(c.Append(dst, large), p.data[margin:], widths, nil)
}

// lowBits is the number of low bits to split off a band's residuals, given
// their width and the sum of their magnitudes. The leading bits then have a
// mean magnitude of 1 to 2, and none exceeds kernel.Center.
func lowBits(width uint8, sum uint32) uint8 {
	const widestExactSum = 28
	if width > widestExactSum {
		return width - 3
	}
	return uint8(kernel.Length(int32(sum / kernel.Center)))
}

func joinSmall(values *band) (symbols uint32) {
	for i, v := range values {
		symbols |= uint32(v&3) << (2 * i)
	}
	return symbols
}

func (c *Coder) readCoded(p *Plane, r *wire.Reader) {
	classes, smallBands, largeBands := c.readClasses(p, r)
	small, large := wire.Resize(&c.small, smallBands*smallLen), wire.Resize(&c.bytes, p.bands()*kernel.Band)[:largeBands*kernel.Band]
	c.Read(small, r)
	if c.Read(large, r); r.Failed() {
		return
	}
	r.Advance(kernel.Unpack(p.data[margin:], r.Rest(), c.widths, nil))
	kernel.MergeBands(p.data[margin:], large, classes)
	for b := 0; len(small) > 0; b++ {
		if classes[b] == classSmall {
			values, symbols := p.band(b), int32(binary.LittleEndian.Uint32(small))
			for i := range values {
				values[i] = symbols << (30 - 2*i) >> 30
			}
			small = small[smallLen:]
		}
	}
}

// readClasses reads the class of each band, and counts the small and the large
// bands. It sets c.widths to the number of low bits in each group.
func (c *Coder) readClasses(p *Plane, r *wire.Reader) (classes []uint8, small, large int) {
	classes, widths := wire.Resize(&c.classes, p.bands()), wire.Resize(&c.widths, 2*p.bands())
	c.Read(classes, r)
	var class uint8
	for b, step := range classes {
		if class += uint8(unzigzag(int(step))); class > maxClass {
			r.Fail("a band has an unknown class")
			break
		}
		if class >= kernel.Large {
			large++
		} else if class == classSmall {
			small++
		}
		low := max(class, kernel.Large) - kernel.Large
		classes[b], widths[2*b], widths[2*b+1] = class, low, low
	}
	return classes, small, large
}
