package halo

import (
	"errors"
	"fmt"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/memory"
)

// fingerprint is a hash of arguments, by which ranks compare them. Its methods return it with more added.
type fingerprint uint64

func (f fingerprint) ints(values ...int) fingerprint {
	const golden = 0x9e3779b97f4a7c15 // 2^64 over the golden ratio
	f += fingerprint(len(values)) + 1
	for _, v := range values {
		f = (f ^ fingerprint(v)) * golden
		f ^= f >> 32
	}
	return f
}

func (f fingerprint) text(s string) fingerprint {
	for _, b := range []byte(s) {
		f = f.ints(int(b))
	}
	return f.ints()
}

func (f fingerprint) flags(flags ...bool) fingerprint {
	bits := 0
	for i, set := range flags {
		if set {
			bits |= 1 << i
		}
	}
	return f.ints(bits)
}

// hash covers all of s, which may be nil.
func (s *shape) hash() (f fingerprint) {
	if s == nil {
		return f
	}
	f = f.ints(s.dims).flags(s.periodic[:]...).ints(s.rankMap...)
	for k := range MaxDims {
		f = f.ints(s.size[k], s.depth[k], s.ranks[k], s.brick[k]).ints(s.cuts[k]...)
	}
	for _, region := range s.order {
		f = f.ints(signIndex(region, s.dims))
	}
	return f
}

// withCells adds the type of the cells, and the number of fields.
func withCells[T skein.Number](f fingerprint, fields int) fingerprint {
	return f.text(typeOf[T]().Kind).ints(memory.SizeOf[T](), fields)
}

// agree fails on every rank if err is set on any, or if their fingerprints of what name says differ.
func agree(c *skein.Comm, err error, name string, own fingerprint) error {
	most := []fingerprint{own, ^own, 0}
	if err != nil {
		most[2] = 1
	}
	if failure := skein.Allreduce(c, most, most, skein.Max); failure != nil || most[0] == ^most[1] && most[2] == 0 {
		return errors.Join(err, failure)
	}
	first, failure := skein.BcastValue(c, own, 0)
	if failure != nil {
		return errors.Join(err, failure)
	}
	if err == nil && first != own {
		err = fmt.Errorf("%s differs from rank 0's", name)
	}
	return c.Agree(err)
}
