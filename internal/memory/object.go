package memory

import "unsafe"

// Of is the memory of *p, or nil if p is. If T holds pointers, the bytes are only for [Object].
func Of[T any](p *T) []byte {
	if p == nil {
		return nil
	}
	return unsafe.Slice((*byte)(unsafe.Pointer(p)), unsafe.Sizeof(*p))
}

// Object is the start of b as a T, whose size is not zero. Unless b came from [Of], T must hold no pointers.
func Object[T any](b []byte) *T {
	_ = b[SizeOf[T]()-1]
	return (*T)(unsafe.Pointer(&b[0]))
}
