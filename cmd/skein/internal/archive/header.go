// Package archive writes and reads .skz files: the frames of a data file, with
// checksums and whatever else is needed to give the file back.
// docs/frame-format.md describes the format.
package archive

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"

	"github.com/skein-hpc/skein/internal/data/datafile"
)

// Extension ends the name of an archive.
const Extension = ".skz"

const (
	magic = "\x89SKEIN\r\n"
	// Files of float32s and float64s have the first version, so that every release reads them.
	floatsVersion, untypedVersion = 1, 2

	wideFlag      = 1 // in floatsVersion
	bigEndianFlag = 2
	// In untypedVersion, two bits of the flags hold log2 of the width.
	widthShift, widthFlags = 2, 3 << 2

	// maxFrameCount bounds the memory that any file can make a reader use.
	maxFrameCount = 1 << 20
)

// preamble is the fields that follow the magic.
type preamble struct {
	Version, Flags uint8
	Count          int64
	HeaderLen      uint32
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A checksum covers all earlier bytes of the file except the checksums, so that
// a record that is missing, repeated or out of place is noticed too.
type checksum uint32

func (c *checksum) add(b []byte) { *c = checksum(crc32.Update(uint32(*c), castagnoli, b)) }

// seal adds a section of the file to the checksum, and returns the section with
// the checksum appended.
func (c *checksum) seal(section []byte) []byte {
	c.add(section)
	return binary.LittleEndian.AppendUint32(section, uint32(*c))
}

func writeHeader(w io.Writer, sum *checksum, l datafile.Layout) error {
	p := preamble{floatsVersion, uint8(l.Width / 8 * wideFlag), l.Count, uint32(len(l.Header))}
	if l.Untyped {
		p.Version, p.Flags = untypedVersion, uint8(bits.TrailingZeros(uint(l.Width))<<widthShift)
	}
	if l.BigEndian {
		p.Flags |= bigEndianFlag
	}
	section, err := binary.Append([]byte(magic), binary.LittleEndian, p)
	if err == nil {
		_, err = w.Write(sum.seal(append(section, l.Header...)))
	}
	return err
}

// readHeader reads all that precedes the records.
func (r *Reader) readHeader() error {
	var p preamble
	start := make([]byte, len(magic)+binary.Size(p))
	err := r.fill(start)
	if n := min(int(r.offset), len(magic)); string(start[:n]) != magic[:n] {
		return errors.New("not a file written by skein compress")
	}
	if err != nil {
		return err
	}
	if _, err := binary.Decode(start[len(magic):], binary.LittleEndian, &p); err != nil {
		return err
	}
	width, known := 4<<(p.Flags&wideFlag), uint8(wideFlag)
	if p.Version == untypedVersion {
		width, known = 1<<(p.Flags&widthFlags>>widthShift), widthFlags
	} else if p.Version != floatsVersion {
		return fmt.Errorf("damaged or from a later release: it has format version %d, and this release reads versions %d and %d", p.Version, floatsVersion, untypedVersion)
	}
	if p.Flags&^(known|bigEndianFlag) != 0 || p.Count < 0 || p.Count > 1<<59 || p.HeaderLen > datafile.MaxHeader {
		return errors.New("damaged: its header is invalid")
	}
	r.Layout = datafile.Layout{
		Header: make([]byte, p.HeaderLen), Width: width, Untyped: p.Version == untypedVersion, BigEndian: p.Flags&bigEndianFlag != 0, Count: p.Count,
	}
	return r.fillChecked(r.Header)
}
