// Package datafile reads arrays of floats from raw little-endian .f32 and .f64
// files and from NumPy's .npy files. It also streams the integers and float16s of a .npy file.
package datafile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skein-hpc/skein/internal/memory"
)

// Layout is how a file stores its values.
type Layout struct {
	Header    []byte // the bytes before the values; none in a raw file
	Width     int    // bytes per value; a complex number is two values
	Untyped   bool   // the values are integers, booleans or float16s, and not float32s or float64s
	BigEndian bool
	Count     int64
}

// File streams the values of a file in the order in which they are stored.
type File struct {
	Layout
	file *os.File
	left int64 // bytes
}

// Open checks that the file holds whole values, as many as its header says.
// The name's extension gives the format.
func Open(path string) (*File, error) { return open(path, true) }

func open(path string, takesUntyped bool) (*File, error) {
	if path == "" {
		return nil, errors.New("the name of the data file is empty")
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	layout, err := readLayout(f, takesUntyped)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), f.Close())
	}
	return &File{layout, f, layout.Count * int64(layout.Width)}, nil
}

func readLayout(f *os.File, takesUntyped bool) (Layout, error) {
	stat, err := f.Stat()
	if err != nil {
		return Layout{}, err
	}
	if !stat.Mode().IsRegular() {
		return Layout{}, errors.New("not a regular file")
	}
	switch strings.ToLower(filepath.Ext(f.Name())) {
	case ".f32":
		return rawLayout(f, stat.Size(), 4)
	case ".f64":
		return rawLayout(f, stat.Size(), 8)
	case ".npy":
		// Fortran order needs no care, because values are taken as they are stored.
		npy, err := readNpy(f, stat.Size(), takesUntyped)
		return npy.Layout, err
	case ".npz":
		return Layout{}, errors.New(npzProblem)
	}
	return Layout{}, errors.New("the name must end in .f32 or .f64 (raw little-endian floats) or .npy, to give the type of the values")
}

func rawLayout(f io.ReaderAt, size int64, width int) (Layout, error) {
	var start [len(npyMagic)]byte
	if n, _ := f.ReadAt(start[:], 0); string(start[:n]) == npyMagic {
		return Layout{}, errors.New("named as raw floats, but it starts as a NumPy file does: rename it to .npy")
	}
	if size%int64(width) != 0 {
		return Layout{}, fmt.Errorf("its %d bytes are not a whole number of %d-byte values", size, width)
	}
	return Layout{Width: width, Count: size / int64(width)}, nil
}

// Read fills p with as many whole little-endian values as fit and are left.
func (f *File) Read(p []byte) (int, error) {
	if f.left == 0 {
		return 0, io.EOF
	}
	if len(p) < f.Width {
		return 0, io.ErrShortBuffer
	}
	p = p[:min(int64(len(p)-len(p)%f.Width), f.left)]
	if _, err := io.ReadFull(f.file, p); err != nil {
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		return 0, fmt.Errorf("%s: %w", f.file.Name(), err)
	}
	f.left -= int64(len(p))
	f.Reorder(p)
	return len(p), nil
}

// Rewind goes back to the first value.
func (f *File) Rewind() error {
	f.left = f.Count * int64(f.Width)
	_, err := f.file.Seek(int64(len(f.Header)), io.SeekStart)
	return err
}

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }

// Extension ends the name of a file with this layout.
func (l Layout) Extension() string {
	if len(l.Header) > 0 {
		return ".npy"
	}
	return fmt.Sprint(".f", 8*l.Width)
}

// Reorder converts whole values between the layout's byte order and little-endian, in place.
func (l Layout) Reorder(values []byte) {
	if l.BigEndian {
		for value := range slices.Chunk(values, l.Width) {
			slices.Reverse(value)
		}
	}
}

// Array is the values of a file. One of its slices is set, the other nil.
type Array struct {
	Float32 []float32
	Float64 []float64
}

// Widened is the values as float64s, whatever their type in the file.
func (a Array) Widened() []float64 {
	values := slices.Grow(a.Float64, len(a.Float32))
	for _, x := range a.Float32 {
		values = append(values, float64(x))
	}
	return values
}

// Read loads a file of float32s or float64s, or its first maxBytes of values if maxBytes is positive.
// A file without values is an error.
func Read(path string, maxBytes int) (a Array, err error) {
	f, err := open(path, false)
	if err != nil {
		return Array{}, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	count := f.Count
	if count == 0 {
		return Array{}, fmt.Errorf("%s: the file holds no values", path)
	}
	if maxBytes > 0 {
		count = min(count, int64(max(1, maxBytes/f.Width)))
	}
	if f.Width == 4 {
		a.Float32 = make([]float32, count)
		_, err = f.Read(memory.Bytes(a.Float32))
	} else {
		a.Float64 = make([]float64, count)
		_, err = f.Read(memory.Bytes(a.Float64))
	}
	return a, err
}
