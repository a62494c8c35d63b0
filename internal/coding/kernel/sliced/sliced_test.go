package sliced

import (
	"bytes"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/memory"
)

// fence is memory that is followed by an inaccessible page.
type fence []byte

func newFence(t *testing.T) fence {
	const size = 1 << 17
	all, err := unix.Mmap(-1, 0, size+os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil || unix.Mprotect(all[size:], unix.PROT_NONE) != nil {
		t.Fatal("cannot map memory", err)
	}
	t.Cleanup(func() { _ = unix.Munmap(all) })
	return all[:size:size]
}

// hold copies b to the very end of the memory.
func (f fence) hold(b []byte) []byte { return append(f[len(f)-len(b):][:0], b...) }

// trial is what a test has for one seed and one set of loops.
type trial struct {
	*testing.T
	*rand.Rand
	Coder
	n                int
	src, record, dst fence
}

func seeds() int {
	if testing.Short() {
		return 400
	}
	return 1000
}

// everywhere requires that a test gives the same bytes with all the loops that can run.
func everywhere(t *testing.T, test func(*trial) []byte) {
	defer func(chosen *loops) { active = chosen }(active)
	tr := trial{T: t, src: newFence(t), record: newFence(t), dst: newFence(t)}
	for seed := range uint64(seeds()) {
		var want []byte
		for i, l := range slices.Backward(available) {
			active, tr.Rand = l, rand.New(rand.NewPCG(seed, 1))
			tr.n = 1 + tr.IntN([]int{100, 100, 700, 6000}[seed%4])
			if got := test(&tr); i == len(available)-1 {
				want = got
			} else if !bytes.Equal(got, want) {
				t.Errorf("the bytes differ from Go's")
			}
			if t.Failed() {
				t.Fatalf("seed %d, %d values, %s", seed, tr.n, l.name)
			}
		}
	}
}

// room returns a buffer with the least capacity that an Append may need.
func (tr *trial) room() []byte { return tr.record[len(tr.record)-Room(tr.n):][:0] }

// walk returns interleaved random walks. Their steps have up to a given number
// of bits, and in some blocks fewer.
func (tr *trial) walk(bits int) []int32 {
	values, stride, width := make([]int32, tr.n), tr.IntN(maxStride+1), bits
	for i := range values {
		if i%block == 0 {
			width = []int{bits, bits, tr.IntN(bits + 1)}[tr.IntN(3)]
		}
		if width > 0 {
			values[i] = int32(tr.Uint32()) >> (32 - width)
		}
		if stride > 0 && i >= stride {
			values[i] += values[i-stride]
		}
	}
	return values
}

// sums checks each operation of a reader that stores some floats.
func sums[T kernel.Float](tr *trial, floats []T, operations []Operation, read func(dst []byte, t *Term) bool) {
	const step = 0.375
	for _, op := range operations {
		own, want := make([]T, tr.n), make([]T, tr.n)
		for i := range own {
			if own[i] = T(9 * tr.NormFloat64()); op != AddRounded && tr.IntN(4) == 0 {
				own[i] = T(math.NaN())
			}
		}
		dst := tr.dst.hold(memory.Bytes(own))
		switch op {
		case Store:
			want = floats
		case AddLast:
			kernel.Add(want, floats, own)
		case AddRounded:
			for i, x := range own {
				own[i] = T(int32(math.RoundToEven(float64(x*(1/step))))) * step
			}
			fallthrough
		default:
			kernel.Add(want, own, floats)
		}
		if !read(dst, &Term{op, dst, bitsOf[T](step), bitsOf[T](1 / step)}) || !bytes.Equal(dst, memory.Bytes(want)) {
			tr.Errorf("operation %d fails, or gives other values", op)
		}
	}
}

func bitsOf[T kernel.Float](x T) uint64 {
	if memory.SizeOf[T]() == 4 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(float64(x))
}

func TestIntegers(t *testing.T) {
	forms := map[byte]int{}
	everywhere(t, func(tr *trial) []byte {
		width, shift, flips := tr.IntN(33), max(tr.IntN(64)-32, 0), tr.IntN(3) == 0
		values := tr.walk(width)
		for i := range values {
			if values[i] <<= shift; flips && tr.IntN(40) == 0 {
				values[i] ^= math.MinInt32
			}
		}
		if tr.IntN(4) == 0 { // which the sample is likely to miss
			values[tr.IntN(tr.n)] |= 1 << tr.IntN(32)
		}
		record := slices.Clone(tr.AppendIntegers(tr.room(), memory.View[int32](tr.src.hold(memory.Bytes(values)))))
		if forms[record[0]]++; tr.n > 2000 && width < 8 && shift == 0 && len(record) > 2*tr.n {
			tr.Errorf("steps of %d bits took %d bytes", width, len(record))
		}
		sums(tr, kernel.As[float32](values), []Operation{Store, AddFirst, AddLast}, func(dst []byte, t *Term) bool {
			read, ok := tr.ReadIntegers(memory.View[int32](dst), tr.record.hold(record), t)
			return ok && read == len(record)
		})
		return record
	})
	if len(forms) != verbatim+1 {
		t.Errorf("not every shift and form was tried: %v", forms)
	}
}

func TestMultiples(t *testing.T) {
	t.Run("float32", multiples[float32, uint32])
	t.Run("float64", multiples[float64, uint64])
}

func multiples[T kernel.Float, W kernel.Word](t *testing.T) {
	width, outcomes := memory.SizeOf[T](), map[[2]bool]int{}
	awkward := []float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(-1), 1e34, 1e-40, -1e-310, 5e-324, 1e-30, 300, 0x1p-8}
	everywhere(t, func(tr *trial) []byte {
		tolerance, offset := []float64{1e-3, 0x1p-8, 3.9e-3}[tr.IntN(3)], []float64{0, 0, 5000}[tr.IntN(3)]
		values := make([]T, tr.n)
		for i, steps := range tr.walk(tr.IntN(3 * width)) {
			values[i] = T(offset + tolerance*(float64(steps)+tr.Float64()))
		}
		if tr.IntN(3) == 0 {
			values[tr.IntN(tr.n)] = T(awkward[tr.IntN(len(awkward))])
		}
		grid, _ := kernel.NewGrid[W](tolerance)
		region := grid.RegionOf(kernel.As[W](values)[0])
		record, ok := tr.AppendMultiples(tr.room(), tr.src.hold(memory.Bytes(values)), width, &region)
		if record, outcomes[[2]bool{ok, region.Plain}] = slices.Clone(record), outcomes[[2]bool{ok, region.Plain}]+1; !ok {
			return record
		}
		grid.Snap(kernel.As[W](values), kernel.As[W](values))
		sums(tr, values, []Operation{Store, AddFirst, AddLast, AddRounded}, func(dst []byte, t *Term) bool {
			read, ok := tr.ReadMultiples(dst, tr.record.hold(record), width, region.Step, t)
			return ok && read == len(record)
		})
		return record
	})
	if outcomes[[2]bool{true, true}] < seeds()/3 || outcomes[[2]bool{false, true}] < seeds()/20 || width == 4 && outcomes[[2]bool{true, false}] < seeds()/20 {
		t.Errorf("too few of some outcome: %v", outcomes)
	}
}

func TestAnyBytesAreReadAlikeAndSafely(t *testing.T) {
	accepted := 0
	everywhere(t, func(tr *trial) (results []byte) {
		b, headLimit := make([]byte, tr.IntN(5*tr.n+9)), []int{2, topBit, 2 * topBit, 2*topBit + 1}[tr.IntN(4)]
		for i := range b {
			b[i] = byte(tr.IntN([]int{maxStride + 2, headLimit, 256}[min(i/2, 1)+min(i/(2+blocksOf(tr.n)), 1)]))
		}
		b = tr.record.hold(b)
		for _, width := range []int{0, 4, 8} {
			var ok bool
			dst := tr.dst.hold(make([]byte, max(width, 4)*tr.n))
			if width == 0 {
				_, ok = tr.ReadIntegers(memory.View[int32](dst), b, &Term{})
			} else {
				_, ok = tr.ReadMultiples(dst, b[min(1, len(b)):], width, 0x3ff8_0000_3fc0_0000, &Term{})
			}
			if ok {
				results, accepted = append(results, dst...), accepted+1
			}
		}
		return results
	})
	if all := 3 * seeds() * len(available); accepted < all/5 || accepted > all*4/5 {
		t.Errorf("%d of %d records were accepted", accepted, all)
	}
}

// The generator uses AVX-512's registers when it runs out of others, and the
// other tests would not notice on a processor that has them.
func TestAVX2LoopsKeepToTheirRegisters(t *testing.T) {
	text, err := os.ReadFile("loops_amd64.s")
	found := regexp.MustCompile(`(?s)TEXT ·\w+AVX2\(.*?RET\n`).FindAll(text, -1)
	if err != nil || len(found) != 6 {
		t.Fatalf("%d loops, %v", len(found), err)
	}
	for _, loop := range found {
		if bad := regexp.MustCompile(`\b([XY](1[6-9]|[23]\d)|[ZK]\d+)\b`).Find(loop); bad != nil {
			t.Errorf("%.24s uses %s", loop, bad)
		}
	}
}

func TestTheLoopsAreOfTheKernelsSet(t *testing.T) {
	if t.Log(Name()); Name() != kernel.Name() {
		t.Errorf("the loops are %s, and the kernels %s", Name(), kernel.Name())
	}
}
