package codec

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/data/sample"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// storedFrames reads the frames of format version 1. They are never rewritten:
// every later release must decode them to the same bits.
func storedFrames(t testing.TB) (names []string, frames [][]byte) {
	return storedFiles(t, "testdata/version1/*.frame")
}

func storedFiles(t testing.TB, pattern string) (names []string, files [][]byte) {
	names, _ = filepath.Glob(pattern)
	for _, name := range names {
		file, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	return names, files
}

func TestGoldenFramesDecode(t *testing.T) {
	var digests strings.Builder
	names, frames := storedFrames(t)
	for i, frame := range frames {
		info, err := Inspect(frame)
		if err != nil {
			t.Fatal(err)
		}
		var values []byte
		if info.Width == 4 {
			values = memory.Bytes(decode[float32](t, frame, info.Count))
		} else {
			values = memory.Bytes(decode[float64](t, frame, info.Count))
		}
		fmt.Fprintf(&digests, "%.8x %s %v\n", sha256.Sum256(values), filepath.Base(names[i]), info)
	}
	want, err := os.ReadFile("testdata/version1/decoded.txt")
	if err != nil || digests.String() != string(want) {
		t.Errorf("%v; the frames decode to\n%s", err, &digests)
	}
}

// TestGoldenEncodings holds all builds to the same bytes. A better encoder may change the list.
func TestGoldenEncodings(t *testing.T) {
	testenv.Golden(t, "testdata/encoded.txt", []byte(encodings[float32](t)+encodings[float64](t)))
}

func encodings[T Float](t *testing.T) string {
	cases, wind := goldenCases[T](), convert[T](sample.Wind()[:70000])
	for _, b := range []Bound{{}, Abs(1e-5), Rel(1e-4), Pointwise(1e-2)} {
		cases = append(cases, goldenCase[T]{"wind-" + b.String(), wind, b})
	}
	var digests strings.Builder
	for _, c := range cases {
		checkEverything(t, c.src[:min(len(c.src), 5000)], c.bound)
		for _, l := range levels {
			frame := encode(t, c.src, c.bound, l)
			values := memory.Bytes(decode[T](t, frame, len(c.src)))
			fmt.Fprintf(&digests, "%.8x %.8x %6d %T %s %v\n", sha256.Sum256(frame), sha256.Sum256(values), len(frame), T(0), c.name, l)
		}
	}
	return digests.String()
}

func TestOlderProcessorsWriteAndReadTheSameBytes(t *testing.T) {
	for _, feature := range []string{"avx512f", "avx2"} {
		job := testenv.Job{Env: []string{"GODEBUG=cpu." + feature + "=off"}}
		if out := testenv.Run(t, job, os.Args[0], "-test.v", "-test.run", "^TestGolden").OK(t).Stdout; strings.Count(out, "--- PASS") != goldenTests {
			t.Errorf("without %s:\n%s", feature, out)
		}
	}
}

const goldenTests = 4

type goldenCase[T Float] struct {
	name  string
	src   []T
	bound Bound
}

// goldenCases reach every kind of node and form of plane. They are made with no
// arithmetic that could differ between processors.
func goldenCases[T Float]() []goldenCase[T] {
	wind := convert[T](sample.Wind()[2000:19000])
	for i := range wind {
		wind[i] *= 0.318309886183791 // fills a float64's mantissa
	}
	holes, mirrored, triples := slices.Clone(wind[:900]), slices.Concat(wind[:300], wind[:300]), make([]T, 900)
	slices.Reverse(mirrored[400:])
	odd := memory.View[T]([]byte("\x00\x00\x00\x80\x00\x00\x00\x80\x01\x00\x00\x00\x00\x00\x00\x00\x12\x34\xc0\x7f\x56\x78\xf9\xff")) // subnormals and NaNs
	for i := range holes {
		triples[i] = wind[i%3*1000+i/3]
		if i%90 < 30 {
			holes[i] = -1e34
		} else if i%7 == 0 {
			holes[i] = odd[i/7%len(odd)]
		}
	}
	r, steps, sum := rand.New(rand.NewPCG(1, 11)), make([]int, 4000), 0
	echoes := generate[T](len(steps), func(i int) float64 {
		steps[i] = (steps[max(i-1, 0)]+steps[max(i-50, 0)])*4/9 + int(r.Uint64()%31) - 15
		sum += steps[i]
		return float64(sum)
	})
	return []goldenCase[T]{
		{"echoes", echoes, Abs(0.5)},
		{"alternate", generate[T](600, func(i int) float64 { return float64(i % 2 * i) }), Bound{}},
		{"smooth", wind, Abs(4e-3)},
		{"coarse", wind[:4000], Rel(0.1)},
		{"fine", triples, Abs(1e-6)},
		{"far", generate[T](700, func(i int) float64 { return float64(wind[i]) + 3e6 }), Abs(0.6)},
		{"wide", generate[T](700, func(i int) float64 { return float64(wind[i]) * 0x1p30 }), Abs(0.6)},
		{"holes", holes, Abs(1e-3)},
		{"pointwise", holes, Pointwise(1e-3)},
		{"mirrored", mirrored, Bound{}},
		{"short", wind[:3], Bound{}},
		{"constant", make([]T, 20000), Bound{}},
		{"empty", nil, Abs(1)},
	}
}
