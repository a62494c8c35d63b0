package wire

import (
	"math/bits"

	"github.com/skein-hpc/skein/internal/kernel"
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
	gaps, last, carry := s.sized[:0], 0, uint64(0)
	for i := 0; i < len(m) && len(gaps) < len(flags); i++ {
		for edges := m[i] ^ (m[i]<<1 | carry); edges != 0; edges &= edges - 1 {
			if at := 64*i + bits.TrailingZeros64(edges); at < n {
				gaps, last = AppendVarint(gaps, at-last), at
			}
		}
		carry = m[i] >> 63
	}
	s.sized = gaps
	if len(gaps) < len(flags) {
		return s.AppendSized(append(dst, maskEdges), gaps)
	}
	return s.Append(append(dst, maskBits), flags)
}

// ReadMask fills m with the flags of n values.
func (s *Streams) ReadMask(m kernel.Mask, r *Reader, n int) {
	clear(m)
	switch flags := memory.Bytes(m)[:(n+7)/8]; r.Byte() {
	case maskBits:
		s.Read(flags, r)
	case maskEdges:
		gaps := s.ReadSized(&s.sized, r, len(flags))
		if !setEdges(m, gaps.Rest(), n) {
			r.Fail("a mask runs past its values")
		}
		toggleAtEdges(m)
	default:
		r.Fail("a mask has an unknown form")
	}
	m[len(m)-1] &= ^uint64(0) >> (-n & 63)
}

// setEdges flags the places that some varints lead to, if all are below n.
func setEdges(m kernel.Mask, gaps []byte, n int) bool {
	at, shift := 0, 0
	for _, b := range gaps {
		if at += int(b&0x7f) << (shift & 31); at >= n || shift > 21 {
			return false
		}
		if shift += 7; b < 0x80 {
			m.Set(at)
			shift = 0
		}
	}
	return shift == 0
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
