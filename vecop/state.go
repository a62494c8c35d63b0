package vecop

import (
	"encoding/binary"
	"fmt"
	"math"
)

// State is a ready-made object for an [Operator] whose counts of floats, integers and
// bytes are known only at run time. The operator's Identity sets them, with Reset.
// A caller's State that is still empty starts as the identity. No method is collective.
type State struct {
	Floats []float64
	Ints   []int64
	Bytes  []byte
}

// counts is a State's numbers of floats, integers and bytes.
type counts [3]uint64

const countsBytes = len(counts{}) * wordBytes

func (c counts) String() string {
	return fmt.Sprintf("%d floats, %d integers and %d bytes", c[0], c[1], c[2])
}

// Reset gives s these counts of zeros, reusing its memory.
func (s *State) Reset(floats, ints, bytes int) {
	s.Floats, s.Ints, s.Bytes = resize(s.Floats, floats), resize(s.Ints, ints), resize(s.Bytes, bytes)
	clear(s.Floats)
	clear(s.Ints)
	clear(s.Bytes)
}

func (s *State) counts() counts {
	return counts{uint64(len(s.Floats)), uint64(len(s.Ints)), uint64(len(s.Bytes))}
}

func (s *State) empty() bool { return s.counts() == counts{} }

func (s *State) encodedLen() int {
	return countsBytes + wordBytes*(len(s.Floats)+len(s.Ints)) + len(s.Bytes)
}

// accepts fails unless dst has the counts of the identity s, or one of the two is empty.
func (s *State) accepts(dst *State) error {
	if s.empty() || dst.empty() || s.counts() == dst.counts() {
		return nil
	}
	return fmt.Errorf("the object holds %v, and the operator's hold %v", dst.counts(), s.counts())
}

// AppendBinary appends the three counts, then the floats, integers and bytes.
// Every number takes eight bytes, the least significant first.
func (s *State) AppendBinary(b []byte) ([]byte, error) {
	for _, n := range s.counts() {
		b = binary.LittleEndian.AppendUint64(b, n)
	}
	for _, v := range s.Floats {
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(v))
	}
	for _, v := range s.Ints {
		b = binary.LittleEndian.AppendUint64(b, uint64(v))
	}
	return append(b, s.Bytes...), nil
}

// MarshalBinary gives what [State.AppendBinary] appends.
func (s *State) MarshalBinary() ([]byte, error) {
	return s.AppendBinary(make([]byte, 0, s.encodedLen()))
}

// UnmarshalBinary reads what [State.AppendBinary] wrote. An empty State takes the
// data's counts; for any other, different counts are an error. An error leaves s unchanged.
func (s *State) UnmarshalBinary(data []byte) error {
	if len(data) < countsBytes {
		return fmt.Errorf("vecop: UnmarshalBinary: the data is truncated: it has %d bytes, and the counts alone take %d", len(data), countsBytes)
	}
	next := func() uint64 {
		word := binary.LittleEndian.Uint64(data)
		data = data[wordBytes:]
		return word
	}
	c := counts{next(), next(), next()}
	if !s.empty() && c != s.counts() {
		return fmt.Errorf("vecop: UnmarshalBinary: the data holds %v, and the state %v", c, s.counts())
	}
	if size := uint64(len(data)); max(c[0], c[1], c[2]) > size || wordBytes*(c[0]+c[1])+c[2] != size {
		return fmt.Errorf("vecop: UnmarshalBinary: the data is truncated or too long: it has %d bytes for %v", size, c)
	}
	s.Reset(int(c[0]), int(c[1]), int(c[2]))
	for i := range s.Floats {
		s.Floats[i] = math.Float64frombits(next())
	}
	for i := range s.Ints {
		s.Ints[i] = int64(next())
	}
	copy(s.Bytes, data)
	return nil
}
