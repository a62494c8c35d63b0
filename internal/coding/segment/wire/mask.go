package wire

import (
	"encoding/binary"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/memory"
)

// The forms of a mask.
const (
	maskBits  = 0 // one bit for each value
	maskEdges = 1 // the distances between the places where the flag changes
)

// AppendMask appends the flags of n values.
func (s *Streams) AppendMask(dst []byte, m kernel.Mask, n int) []byte {
	flags := memory.Bytes(m)[:(n+7)/8]
	most := len(flags)
	if s.SparseEdges {
		most /= 16
	}
	edges := m.Edges(Resize(&s.edges, most+1+kernel.EdgeSlack), most+1)
	if last := len(edges) - 1; last >= 0 && int(edges[last]) == n {
		edges = edges[:last]
	}
	if len(edges) < most {
		if gaps := s.gaps(edges); len(gaps) < len(flags) {
			return s.AppendSized(append(dst, maskEdges), gaps)
		}
	}
	return s.Append(append(dst, maskBits), flags)
}

// gaps encodes the distances between edges as varints.
func (s *Streams) gaps(edges []uint32) []byte {
	const longest = 3 // bytes, for a distance within a segment
	gaps, n, last := Resize(&s.sized, longest*len(edges)), 0, uint32(0)
	for _, at := range edges {
		if gap := at - last; gap < 0x80 {
			gaps[n] = byte(gap)
			n++
		} else {
			n += binary.PutUvarint(gaps[n:], uint64(gap))
		}
		last = at
	}
	return gaps[:n]
}

// ReadMask fills m with the flags of n values.
func (s *Streams) ReadMask(m kernel.Mask, r *Reader, n int) {
	clear(m)
	switch flags := memory.Bytes(m)[:(n+7)/8]; r.Byte() {
	case maskBits:
		s.Read(flags, r)
	case maskEdges:
		gaps := s.ReadSized(&s.sized, r, len(flags))
		if !setEdges(flags, gaps.Rest(), n) {
			r.Fail("a mask runs past its values")
		}
		toggleAtEdges(m)
	default:
		r.Fail("a mask has an unknown form")
	}
	m[len(m)-1] &= ^uint64(0) >> (-n & 63)
}

// setEdges sets the flag at each position that the varint distances in gaps
// lead to. It returns false if a position is n or more, or a varint is
// malformed.
func setEdges(flags, gaps []byte, n int) bool {
	var at uint
	for i := 0; i < len(gaps); i++ {
		b := gaps[i]
		at += uint(b & 0x7f)
		for shift := 7; b >= 0x80; shift += 7 {
			if i++; i == len(gaps) || shift > 21 {
				return false
			}
			b = gaps[i]
			at += uint(b&0x7f) << shift
		}
		if at >= uint(n) {
			return false
		}
		flags[at/8] |= 1 << (at % 8)
	}
	return true
}

// toggleAtEdges replaces each bit by the parity of the bits up to it.
func toggleAtEdges(m kernel.Mask) {
	var carry uint64
	for i, w := range m {
		w ^= w << 1
		w ^= w << 2
		w ^= w << 4
		w ^= w << 8
		w ^= w << 16
		m[i] = w ^ w<<32 ^ carry
		carry = -(m[i] >> 63)
	}
}
