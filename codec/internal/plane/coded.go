package plane

import (
	"encoding/binary"
	"math/bits"

	"github.com/skein-hpc/skein/codec/internal/wire"
	"github.com/skein-hpc/skein/internal/kernel"
)

// Entropy coding sorts residuals into bands of 16 and gives each band a class.
// Scaling the loud bands makes their leading bits alike, so that one Huffman
// table suits them all. The bits below are noise, and are packed.
const (
	bandLen = 2 * kernel.Group

	classZero  = 0 // all zero
	classQuiet = 1 // all from -2 to 1: four to a symbol, which gets below one bit a value
	classLoud  = 2 // plus the number of low bits that are packed
	maxClass   = classLoud + 31

	quietLen = bandLen / 4 // symbols for a quiet band
	centre   = 32          // the symbol of a loud value whose leading bits are zero
)

type band = [bandLen]int32

func (p *Plane) bands() int { return (p.n + bandLen - 1) / bandLen }

func (p *Plane) band(b int) *band { return (*band)(p.data[history+b*bandLen:]) }

func (c *Coder) appendCoded(dst []byte, p *Plane) []byte {
	widths := c.measure(p)[:2*p.bands()]
	steps := wire.Resize(&c.bytes[0], p.bands())
	quiet, loud := wire.Resize(&c.bytes[1], p.bands()*quietLen)[:0], wire.Resize(&c.bytes[2], p.bands()*bandLen)[:0]
	var previous uint8
	for b := range steps {
		class, low := uint8(classZero), uint8(0)
		switch width := max(widths[2*b], widths[2*b+1]); {
		case width > 2:
			loud = loud[:len(loud)+bandLen]
			low = splitLoud((*[bandLen]byte)(loud[len(loud)-bandLen:]), p.band(b))
			class = classLoud + low
		case width > 0:
			class, quiet = classQuiet, binary.LittleEndian.AppendUint32(quiet, joinQuiet(p.band(b)))
		}
		widths[2*b], widths[2*b+1] = low, low
		steps[b], previous = byte(zigzag(int32(class)-int32(previous))), class
	}
	dst = c.Append(c.Append(c.Append(dst, steps), quiet), loud)
	return kernel.Pack(dst, p.data[history:], widths)
}

// splitLoud sets the symbols of a band and returns how many low bits they leave out.
func splitLoud(symbols *[bandLen]byte, values *band) uint8 {
	var sum uint64
	for _, v := range values {
		sum += uint64(abs(v))
	}
	low := bits.Len64(sum/centre) & 31
	half := int32(uint32(1) << low >> 1)
	for i, v := range values {
		symbols[i] = byte((v+half)>>low + centre)
	}
	return uint8(low)
}

func joinQuiet(values *band) (symbols uint32) {
	for i, v := range values {
		symbols |= uint32(v&3) << (2 * i)
	}
	return symbols
}

func (c *Coder) readCoded(p *Plane, r *wire.Reader) {
	classes, quietBands, loudBands := c.readClasses(p, r)
	quiet, loud := wire.Resize(&c.bytes[1], quietBands*quietLen), wire.Resize(&c.bytes[2], loudBands*bandLen)
	c.Read(quiet, r)
	if c.Read(loud, r); r.Failed() {
		return
	}
	r.Advance(kernel.Unpack(p.data[history:], r.Rest(), c.widths))
	for b, class := range classes {
		switch values := p.band(b); {
		case class >= classLoud:
			low := (class - classLoud) & 31
			for i, symbol := range (*[bandLen]byte)(loud) {
				values[i] += (int32(symbol) - centre) << low
			}
			loud = loud[bandLen:]
		case class == classQuiet:
			symbols := int32(binary.LittleEndian.Uint32(quiet))
			for i := range values {
				values[i] = symbols << (30 - 2*i) >> 30
			}
			quiet = quiet[quietLen:]
		}
	}
}

// readClasses also sets c.widths to the number of low bits in each group.
func (c *Coder) readClasses(p *Plane, r *wire.Reader) (classes []uint8, quiet, loud int) {
	classes, widths := wire.Resize(&c.bytes[0], p.bands()), wire.Resize(&c.widths, 2*p.bands())
	c.Read(classes, r)
	var class uint8
	for b, step := range classes {
		if class += uint8(unzigzag(int(step))); class > maxClass {
			r.Fail("a band has an unknown class")
			break
		}
		if class >= classLoud {
			loud++
		} else if class == classQuiet {
			quiet++
		}
		low := max(class, classLoud) - classLoud
		classes[b], widths[2*b], widths[2*b+1] = class, low, low
	}
	return classes, quiet, loud
}
