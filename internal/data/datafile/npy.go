package datafile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"regexp"
	"strconv"
)

const npyMagic = "\x93NUMPY"

// MaxHeader is the longest .npy header that is read. NumPy writes 128 bytes for most arrays.
const MaxHeader = 1 << 16

var (
	npyDescr  = regexp.MustCompile(`['"]descr['"]\s*:\s*['"]([^'"]*)['"]`)
	npyShape  = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d\s,L]*)\)`)
	npyFloat  = regexp.MustCompile(`^([<>])(f4|f8|c8|c16)$`)
	npyNumber = regexp.MustCompile(`\d+`)
	npyTypes  = map[string]struct{ width, parts int }{"f4": {4, 1}, "f8": {8, 1}, "c8": {4, 2}, "c16": {8, 2}}

	errNpyShort = errors.New("truncated inside its NumPy header")
)

// npyLayout reads the header of a file of size bytes. Fortran order needs no
// care, because values are taken in the order in which they are stored.
func npyLayout(r io.Reader, size int64) (Layout, error) {
	header, err := readNpyHeader(r)
	if err != nil {
		return Layout{}, err
	}
	descr, shape := npyDescr.FindSubmatch(header), npyShape.FindSubmatch(header)
	if shape == nil {
		return Layout{}, errors.New("its NumPy header gives no shape")
	}
	if descr == nil {
		return Layout{}, errors.New("its dtype is structured or missing; save one array of floats")
	}
	dtype := npyFloat.FindSubmatch(descr[1])
	if dtype == nil {
		return Layout{}, fmt.Errorf("its dtype %q is not float32, float64, complex64 or complex128", descr[1])
	}
	t := npyTypes[string(dtype[2])]
	want, ok := npyBytes(shape[1], uint64(t.width*t.parts))
	if !ok {
		return Layout{}, fmt.Errorf("its shape (%s) is too large", shape[1])
	}
	have := size - int64(len(header))
	if uint64(have) != want {
		return Layout{}, fmt.Errorf("its shape (%s) needs %d bytes of values, but it has %d", shape[1], want, have)
	}
	return Layout{Header: header, Width: t.width, BigEndian: dtype[1][0] == '>', Count: have / int64(t.width)}, nil
}

func readNpyHeader(r io.Reader) ([]byte, error) {
	const prefix = 12 // magic, version, and a length of 2 or 4 bytes
	header := make([]byte, prefix)
	n, err := io.ReadFull(r, header)
	if n < len(npyMagic) || string(header[:len(npyMagic)]) != npyMagic {
		return nil, errors.New("not a NumPy .npy file: it does not start with \\x93NUMPY")
	}
	if err != nil {
		return nil, errNpyShort
	}
	var length int64
	switch major := header[6]; major {
	case 1:
		length = 10 + int64(binary.LittleEndian.Uint16(header[8:]))
	case 2, 3:
		length = 12 + int64(binary.LittleEndian.Uint32(header[8:]))
	default:
		return nil, fmt.Errorf("its NumPy format version %d.%d is not 1, 2 or 3", major, header[7])
	}
	if length < prefix || length > MaxHeader {
		return nil, fmt.Errorf("its NumPy header of %d bytes is outside %d to %d", length, prefix, MaxHeader)
	}
	header = append(header, make([]byte, length-prefix)...)
	if _, err := io.ReadFull(r, header[prefix:]); err != nil {
		return nil, errNpyShort
	}
	return header, nil
}

// npyBytes multiplies the extents in shape by itemSize.
func npyBytes(shape []byte, itemSize uint64) (total uint64, ok bool) {
	total = itemSize
	for _, digits := range npyNumber.FindAll(shape, -1) {
		extent, err := strconv.ParseUint(string(digits), 10, 63)
		carry, product := bits.Mul64(total, extent)
		if err != nil || carry != 0 {
			return 0, false
		}
		total = product
	}
	return total, true
}
