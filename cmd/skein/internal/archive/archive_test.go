package archive

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/data/datafile"
	"github.com/skein-hpc/skein/internal/data/sample"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func carryOn(float64) error { return nil }

func open(t *testing.T, path string) *datafile.File {
	t.Helper()
	in, err := datafile.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { in.Close() })
	return in
}

func rawFile(t *testing.T, values []float32) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.f32")
	if err := os.WriteFile(path, memory.Bytes(values), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func compress(t *testing.T, path string, b codec.Bound) ([]byte, codec.Bound) {
	t.Helper()
	var out bytes.Buffer
	applied, err := Write(&out, open(t, path), b, codec.Fast, carryOn)
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes(), applied
}

func decompress(file []byte) ([]byte, error) {
	r, err := NewReader(bytes.NewReader(file), "a.skz")
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = r.Extract(&out, carryOn)
	return out.Bytes(), err
}

func TestExactFilesComeBackByteForByte(t *testing.T) {
	paths, _ := filepath.Glob("../../../../internal/data/datafile/testdata/[fci][1248]*.npy")
	if len(paths) == 0 {
		t.Fatal("no NumPy files")
	}
	for _, path := range append(paths, rawFile(t, nil), rawFile(t, slices.Repeat(sample.Wind(), 2))) {
		file, _ := compress(t, path, codec.Bound{})
		want, _ := os.ReadFile(path)
		if got, err := decompress(file); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s differs, or %v", path, err)
		}
	}
}

func TestGoldenFile(t *testing.T) {
	file, _ := compress(t, "../../../../internal/data/datafile/testdata/f4-big-endian.npy", codec.Bound{})
	testenv.Golden(t, "testdata/version1.skz", file)
}

// npyFile saves values under a dtype, which is as long as "<f4".
func npyFile(t *testing.T, dtype string, values []byte) (path string, content []byte) {
	t.Helper()
	header := datafile.NpyHeader("f4", []int{len(values) / int(dtype[2]-'0')})
	path, content = filepath.Join(t.TempDir(), "a.npy"), append(bytes.Replace(header, []byte("<f4"), []byte(dtype), 1), values...)
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	return path, content
}

func TestIntegersAndHalvesShrinkAndStayExact(t *testing.T) {
	for _, dtype := range []string{"|i1", "|u1", "<i2", ">i2", "<f2", ">f2", "<i4", ">u4", "<i8", ">u8"} {
		width, values := int(dtype[2]-'0'), []byte(nil)
		for i := range 2*pieceBytes/width + 7 {
			values = append(values, binary.LittleEndian.AppendUint64(nil, uint64(i/8+i*i%3-99))[:width]...)
		}
		datafile.Layout{Width: width, BigEndian: dtype[0] == '>'}.Reorder(values)
		path, want := npyFile(t, dtype, values)
		file, applied := compress(t, path, codec.Rel(0.1))
		if got, err := decompress(file); err != nil || !bytes.Equal(got, want) || applied != (codec.Bound{}) || len(file) > len(want)/(1+width) {
			t.Errorf("%s: %d bytes took %d within %v, and came back different, or: %v", dtype, len(want), len(file), applied, err)
		}
	}
}

// The stored files of version 2 have every form of a piece and every coding of a field. They are only read, since
// the encoder's bytes may improve.
func TestStoredFilesOfVersion2(t *testing.T) {
	paths, _ := filepath.Glob("testdata/version2/*.skz")
	var sums []byte
	for _, path := range paths {
		file, _ := os.ReadFile(path)
		got, err := decompress(file)
		if err != nil {
			t.Errorf("%s: %v", path, err)
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(got), filepath.Base(path))
	}
	testenv.Golden(t, "testdata/version2/decoded.txt", sums)
}

// FuzzExtract mends the checksums of a file with one record, so that damage reaches the header's fields and the
// decoders.
func FuzzExtract(f *testing.F) {
	const headerEnd = len(magic) + 14
	paths, _ := filepath.Glob("testdata/version2/*.skz")
	for _, path := range append(paths, "testdata/version1.skz") {
		file, _ := os.ReadFile(path)
		end := headerEnd + int(binary.LittleEndian.Uint32(file[headerEnd-4:]))
		f.Add(file[:end], file[end+8:len(file)-4])
	}
	f.Fuzz(func(t *testing.T, header, body []byte) {
		var sum checksum
		file := sum.seal(slices.Clone(header))
		file = append(file, sum.seal(append(binary.LittleEndian.AppendUint32(nil, uint32(len(body))), body...))...)
		if got, err := decompress(file); err != nil && !strings.HasPrefix(err.Error(), "a.skz: ") || len(got) > len(file)+8*maxFrameCount {
			t.Errorf("%d bytes were written, and the error is %v", len(got), err)
		}
	})
}

func TestRelativeBoundUsesTheRangeOfTheWholeFile(t *testing.T) {
	values := append(slices.Repeat(sample.Wind(), 2), -500, 500, -1e34, 1e34)
	file, applied := compress(t, rawFile(t, values), codec.Rel(1e-4))
	if applied.Kind() != codec.KindAbs || applied.Value() > 0.1 || applied.Value() < 0.0999 || len(file) > len(values)/2 {
		t.Errorf("%v gave %d bytes", applied, len(file))
	}
	got, err := decompress(file)
	if err != nil || len(got) != 4*len(values) {
		t.Fatal(len(got), err)
	}
	for i, x := range memory.View[float32](got) {
		if !(math.Abs(float64(x)-float64(values[i])) <= 0.1) {
			t.Fatalf("%v became %v", values[i], x)
		}
	}
}

func TestEveryDamageIsRefusedByName(t *testing.T) {
	file, _ := compress(t, rawFile(t, append(make([]float32, 2*frameCount), 1, 2, 3)), codec.Abs(0.1))
	refused := func(damaged []byte, what string) {
		t.Helper()
		if _, err := decompress(damaged); err == nil || !strings.HasPrefix(err.Error(), "a.skz: ") || !strings.Contains(err.Error(), what) {
			t.Fatalf("got %v, want %q", err, what)
		}
	}
	for i := range file {
		if testing.Short() && i%9 != 0 {
			continue
		}
		refused(file[:i], "truncated")
		flipped, what := slices.Clone(file), "damaged"
		if flipped[i] ^= 1 << (i % 8); i < len(magic) {
			what = "not a file written by skein"
		}
		refused(flipped, what)
	}
	refused(slices.Concat(file, []byte{0}), "more bytes after its end")
	const headerLen = 26
	first := file[headerLen:][:4+int(file[headerLen])+4]
	refused(slices.Concat(file[:headerLen], first, first, file[headerLen+2*len(first):]), "checksum")
}

func TestProgressRisesToOneAndCanStopTheWork(t *testing.T) {
	in := open(t, rawFile(t, make([]float32, 2*frameCount)))
	var shares []float64
	_, err := Write(io.Discard, in, codec.Rel(0.1), codec.Fast, func(done float64) error { shares = append(shares, done); return nil })
	if err != nil || len(shares) != 4 || !slices.IsSorted(shares) || shares[3] != 1 {
		t.Errorf("%v, %v", shares, err)
	}
	stop := errors.New("stop")
	if _, err := Write(io.Discard, in, codec.Bound{}, codec.Fast, func(float64) error { return stop }); !errors.Is(err, stop) {
		t.Error(err)
	}
}
