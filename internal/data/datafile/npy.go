package datafile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
)

const npyMagic = "\x93NUMPY"

const npzProblem = "it is an archive of several arrays, as numpy.savez writes; unzip it, and use each .npy file in it"

// MaxHeader is the longest .npy header that is read. NumPy writes 128 bytes for most arrays.
const MaxHeader = 1 << 16

var (
	npyDescr   = regexp.MustCompile(`['"]descr['"]\s*:\s*['"]([^'"]*)['"]`)
	npyShape   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d\s,L]*)\)`)
	npyFortran = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*True`)
	npyDtype   = regexp.MustCompile(`^([<>|])(\w+)$`)
	npyNumber  = regexp.MustCompile(`\d+`)
	npyTypes   = map[string]npyType{
		"f4": {"float32", 4, 1, false}, "f8": {"float64", 8, 1, false}, "c8": {"complex64", 4, 2, false}, "c16": {"complex128", 8, 2, false},
		"i1": {"int8", 1, 1, true}, "i2": {"int16", 2, 1, true}, "i4": {"int32", 4, 1, true}, "i8": {"int64", 8, 1, true},
		"u1": {"uint8", 1, 1, true}, "u2": {"uint16", 2, 1, true}, "u4": {"uint32", 4, 1, true}, "u8": {"uint64", 8, 1, true},
		"f2": {"float16", 2, 1, true}, "b1": {"bool", 1, 1, true},
	}

	errNpyShort = errors.New("truncated inside its NumPy header")
)

type npyType struct {
	name         string
	width, parts int
	untyped      bool // as in Layout
}

// Npy is what the header of a .npy file says.
type Npy struct {
	Layout
	Type    string // as NumPy names it, such as float32
	Shape   []int
	Fortran bool // the first index varies fastest, and not the last
}

// ReadNpy reads the header of a .npy file of size bytes, and checks that the rest is its values, which are numbers
// or bools.
func ReadNpy(r io.Reader, size int64) (Npy, error) { return readNpy(r, size, true) }

func readNpy(r io.Reader, size int64, takesUntyped bool) (Npy, error) {
	header, err := readNpyHeader(r)
	if err != nil {
		return Npy{}, err
	}
	descr, shape := npyDescr.FindSubmatch(header), npyShape.FindSubmatch(header)
	if shape == nil {
		return Npy{}, errors.New("its NumPy header gives no shape")
	}
	if descr == nil {
		return Npy{}, errors.New("its dtype is structured or missing; save one array of numbers")
	}
	var t npyType
	dtype := npyDtype.FindSubmatch(descr[1])
	if dtype != nil {
		t = npyTypes[string(dtype[2])]
	}
	switch {
	case !takesUntyped && (t.name == "" || t.untyped):
		return Npy{}, fmt.Errorf("its dtype %q is not float32, float64, complex64 or complex128", descr[1])
	case t.name == "":
		return Npy{}, fmt.Errorf("its dtype %q is not an integer, bool, float16, float32, float64, complex64 or complex128", descr[1])
	}
	extents, want, ok := npyExtents(shape[1], uint64(t.width*t.parts))
	if !ok {
		return Npy{}, fmt.Errorf("its shape (%s) is too large", shape[1])
	}
	have := size - int64(len(header))
	if uint64(have) != want {
		err := fmt.Errorf("its shape (%s) needs %d bytes of values, but it has %d", shape[1], want, have)
		if uint64(have) > want && arrayFollows(r, int64(want)) {
			err = fmt.Errorf("it holds several arrays, one after another; save each in a file of its own (%w)", err)
		}
		return Npy{}, err
	}
	layout := Layout{Header: header, Width: t.width, Untyped: t.untyped, BigEndian: dtype[1][0] == '>', Count: have / int64(t.width)}
	return Npy{layout, t.name, extents, npyFortran.Match(header)}, nil
}

// arrayFollows reports whether another array starts after some bytes, as it does if numpy.save is called twice on one
// open file.
func arrayFollows(r io.Reader, bytes int64) bool {
	var start [len(npyMagic)]byte
	_, _ = io.CopyN(io.Discard, r, bytes) // After a failure the next read finds no magic.
	_, _ = io.ReadFull(r, start[:])
	return string(start[:]) == npyMagic
}

// NpyHeader starts a file of little-endian values of a dtype such as f8, whose last index varies fastest.
func NpyHeader(dtype string, shape []int) []byte {
	const prefix, align = 10, 64
	text := fmt.Sprintf("{'descr': '<%s', 'fortran_order': False, 'shape': %s, }", dtype, NpyTuple(shape))
	text += strings.Repeat(" ", align-1-(prefix+len(text))%align) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(npyMagic+"\x01\x00"), uint16(len(text))), text...)
}

// NpyTuple spells a shape as Python does.
func NpyTuple(shape []int) string {
	text := strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", ", ")
	if len(shape) == 1 {
		text += ","
	}
	return "(" + text + ")"
}

func readNpyHeader(r io.Reader) ([]byte, error) {
	const prefix = 12 // magic, version, and a length of 2 or 4 bytes
	header := make([]byte, prefix)
	n, err := io.ReadFull(r, header)
	if strings.HasPrefix(string(header[:n]), "PK\x03\x04") {
		return nil, errors.New("not a NumPy .npy file: " + npzProblem)
	}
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

// npyExtents reads a shape, and multiplies its extents by itemSize.
func npyExtents(shape []byte, itemSize uint64) (extents []int, total uint64, ok bool) {
	total = itemSize
	for _, digits := range npyNumber.FindAll(shape, -1) {
		extent, err := strconv.Atoi(string(digits))
		carry, product := bits.Mul64(total, uint64(extent))
		if err != nil || carry != 0 {
			return nil, 0, false
		}
		extents, total = append(extents, extent), product
	}
	return extents, total, true
}
