package datafile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/memory"
)

// The files in testdata were written by NumPy, from the values 0, 0.5, ... 5.5.
func TestReadsWhatNumPyWrites(t *testing.T) {
	inOrder := []float64{0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 5.5}
	for name, want := range map[string][]float64{
		"f4.npy": inOrder, "f4-big-endian.npy": inOrder, "f8-version2.npy": inOrder, "f8-version3.npy": inOrder,
		"c8.npy": inOrder, "c16-big-endian.npy": inOrder, "f8-scalar.npy": {5.5},
		"f8-fortran.npy": {0, 2, 4, 0.5, 2.5, 4.5, 1, 3, 5, 1.5, 3.5, 5.5},
	} {
		a, err := Read(filepath.Join("testdata", name), 0)
		got := a.Float64
		for _, x := range a.Float32 {
			got = append(got, float64(x))
		}
		narrow := strings.HasPrefix(name, "f4") || strings.HasPrefix(name, "c8")
		if err != nil || !slices.Equal(got, want) || (a.Float32 != nil) != narrow {
			t.Errorf("%s: %+v, %v", name, a, err)
		}
	}
}

func write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReadsRawFilesUpToALimit(t *testing.T) {
	path := write(t, "A.F64", string(memory.Bytes([]float64{1, 2, 3})))
	for limit, want := range map[int][]float64{0: {1, 2, 3}, 1: {1}, 23: {1, 2}, 99: {1, 2, 3}} {
		if a, err := Read(path, limit); err != nil || !slices.Equal(a.Float64, want) {
			t.Errorf("limit %d: %+v, %v", limit, a, err)
		}
	}
}

func TestErrorsNameTheFileAndTheCause(t *testing.T) {
	bytes, err := os.ReadFile("testdata/f4.npy")
	if err != nil {
		t.Fatal(err)
	}
	npy := string(bytes)
	for path, want := range map[string]string{
		"testdata/i4.npy":                   `dtype "<i4" is not`,
		"testdata/f2.npy":                   `dtype "<f2" is not`,
		"testdata/structured.npy":           "structured",
		"testdata/missing.f32":              "no such file",
		"testdata":                          "not a regular file",
		write(t, "a.dat", "1234"):           "must end in .f32",
		write(t, "a.f32", ""):               "holds no values",
		write(t, "a.f32", "12345"):          "5 bytes are not a whole number of 4-byte values",
		write(t, "a.f64", "123456789012"):   "12 bytes are not a whole number of 8-byte values",
		write(t, "a.f32", npy):              "rename it to .npy",
		write(t, "a.npy", "PK\x03\x04"):     "not a NumPy",
		write(t, "a.npy", npy[:40]):         "truncated inside",
		write(t, "a.npy", npy[:len(npy)-4]): "needs 48 bytes of values, but it has 44",
		write(t, "a.npy", npy+npy):          "holds several arrays",
		write(t, "a.npy", npy+"12345678"):   "needs 48 bytes of values, but it has 56",
		write(t, "a.npz", "PK\x03\x04"):     "several arrays",

		write(t, "a.npy", strings.Replace(npy, "NUMPY\x01", "NUMPY\x04", 1)):                             "version 4.0",
		write(t, "a.npy", strings.Replace(npy, "NUMPY\x01", "NUMPY\x02", 1)):                             "is outside",
		write(t, "a.npy", strings.Replace(npy, "4), }                  ", "4611686018427387908), }", 1)): "too large",
	} {
		if _, err := Read(path, 0); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}
