//go:build cgo && linux

package datatype

import "github.com/skein-hpc/skein/internal/cuda"

// Part is one buffer of a call, as the bytes of a message.
type Part struct {
	Bytes     []byte    // if they lie together in host memory
	Scattered Scattered // or else this
	Length    int       // in either case
}

// Stage holds the buffers of one call in flight that MPI has to pack, if there are any. The zero
// value is ready, and so is one that has been released.
type Stage struct{ copies []*packedByMPI }

// Open gives count elements of a type at an address, as a Part. input says that the call reads them, and output that
// it writes all of them. The part lasts until [Stage.Release], even if the program frees its datatype.
func (s *Stage) Open(c *Catalog, t *Type, address uintptr, count int, input, output bool) (Part, error) {
	before := len(s.copies)
	part, err := s.open(c, t, address, count, input, output)
	if err == nil && len(s.copies) > before {
		err = s.copies[before].load()
	}
	return part, err
}

// OpenForLater is Open for an input that is not read until [Stage.Load]. It may be an output too.
func (s *Stage) OpenForLater(c *Catalog, t *Type, address uintptr, count int, output bool) (Part, error) {
	return s.open(c, t, address, count, true, output)
}

func (s *Stage) open(c *Catalog, t *Type, address uintptr, count int, input, output bool) (Part, error) {
	length := count * t.Size
	switch {
	case length == 0:
		return Part{}, nil
	case foreignGPU(): // Such a runtime was loaded after MPI_Init, when the ranks could no longer agree to leave the job to MPI.
	case t.Dense:
		return solidPart(address, length), nil
	case t.layout != nil:
		all := element{t.layout, t.Extent}.times(count)
		if all.solid() {
			return solidPart(address+uintptr(all.low), length), nil
		}
		if !reachesDevice(all, address) {
			return Part{Scattered: &spread{all, address}, Length: length}, nil
		}
	}
	// MPI can reach device memory too, or the program would be wrong to give it any.
	p, err := newPackedByMPI(&c.self, t, address, count)
	if err != nil {
		return Part{}, err
	}
	p.input, p.output = input, output
	s.copies = append(s.copies, p)
	return p.part(), nil
}

func solidPart(address uintptr, length int) Part {
	if cuda.OnDevice(address) {
		return Part{Scattered: &deviceRun{address, length}, Length: length}
	}
	return Part{Bytes: view(address, length), Length: length}
}

// reachesDevice reports whether any of a buffer is in device memory. It assumes that a buffer is all in one kind of
// memory, unless it starts at MPI_BOTTOM, where the type joins separate objects.
func reachesDevice(l *layout, address uintptr) bool {
	if address != 0 {
		return cuda.OnDevice(address + uintptr(l.low))
	}
	return l.anyBlock(0, func(offset int) bool { return cuda.OnDevice(uintptr(offset)) })
}

// Load reads the whole copies of inputs again, for another start of a persistent call.
func (s *Stage) Load() error {
	for _, p := range s.copies {
		if err := p.load(); err != nil {
			return err
		}
	}
	return nil
}

// Store writes the whole copies of outputs to the program's memory, once the call is over.
func (s *Stage) Store() error {
	for _, p := range s.copies {
		if err := p.store(); err != nil {
			return err
		}
	}
	return nil
}

// Release ends the parts that were opened.
func (s *Stage) Release() {
	for _, p := range s.copies {
		p.free()
	}
	clear(s.copies)
	s.copies = s.copies[:0]
}
