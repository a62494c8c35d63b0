package kernel

import (
	"bytes"
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/skein-hpc/skein/internal/memory"
)

// A trial hands a test random data in guarded buffers, and collects its results.
type trial struct {
	*testing.T
	*rand.Rand
	n       int
	atEnd   bool // buffers touch the inaccessible page after them, not the one before
	results []byte
	checks  []func()
}

const canary = 0xa5

// twins runs a test on the same data with every instruction set that the processor has, and with
// none, for many lengths, and requires the same results.
func twins(t *testing.T, test func(*trial)) {
	t.Helper()
	defer func(best table) { active = best }(active)
	for seed := range 150 {
		if testing.Short() && seed%7 != 0 {
			continue
		}
		var want []byte
		for i, set := range tables() {
			active = set
			tr := &trial{T: t, Rand: rand.New(rand.NewPCG(uint64(seed), 1)), n: seed / 2, atEnd: seed%2 == 0}
			if tr.n > 66 {
				tr.n = 100 + tr.IntN(2000)
			}
			test(tr)
			for _, check := range tr.checks {
				check()
			}
			if i == 0 {
				want = tr.results
			}
			if t.Failed() || !bytes.Equal(tr.results, want) {
				t.Fatalf("seed %d: %s failed, or disagrees with Go", seed, Name())
			}
		}
	}
}

// guarded is n zeros with an inaccessible page on one side and canaries on the other.
func guarded[T any](tr *trial, n int) []T {
	page, size := os.Getpagesize(), n*memory.SizeOf[T]()
	all, err := unix.Mmap(-1, 0, (size/page+4)*page, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		tr.Fatal(err)
	}
	open := all[page : len(all)-page]
	if err := unix.Mprotect(open, unix.PROT_READ|unix.PROT_WRITE); err != nil {
		tr.Fatal(err)
	}
	buffer, zone := open[:size], open[size:]
	if tr.atEnd {
		buffer, zone = open[len(open)-size:], open[:len(open)-size]
	}
	canaries := bytes.Repeat([]byte{canary}, len(zone))
	copy(zone, canaries)
	tr.checks = append(tr.checks, func() {
		if !bytes.Equal(zone, canaries) {
			tr.Error("a kernel wrote outside its buffer")
		}
		if err := unix.Munmap(all); err != nil {
			tr.Error(err)
		}
	})
	return memory.View[T](buffer)
}

func record[T any](tr *trial, values ...T) { tr.results = append(tr.results, memory.Bytes(values)...) }

// floats is the bits of n values of about the scale, with awkward ones among them.
func floats[W Word](tr *trial, scale float64) []W {
	normal, huge, sign := limits[W]()
	inf := sign - normal
	awkward := []W{0, 1, normal - 1, normal, huge - 1, huge, inf - 1, inf, inf + 1, sign - 1}
	values, rarity := guarded[W](tr, tr.n), []int{12, 600}[tr.IntN(2)]
	for i := range values {
		x := tr.NormFloat64() * scale
		switch kind := tr.IntN(rarity); {
		case kind == 0:
			values[i] = awkward[tr.IntN(len(awkward))] | sign*W(tr.IntN(2))
		case kind == 1:
			values[i] = W(tr.Uint64())
		case narrow[W]():
			values[i] = W(math.Float32bits(float32(x)))
		default:
			values[i] = W(math.Float64bits(x))
		}
	}
	return values
}

// integers is n values whose width changes now and then.
func integers(tr *trial, n int) []int32 {
	values, width := guarded[int32](tr, n), tr.IntN(33)
	for i := range values {
		if i%Group == 0 && tr.IntN(4) == 0 {
			width = min(max(width+tr.IntN(1+2*(tr.n%20))-tr.n%20, 0), 32)
		}
		values[i] = int32(tr.Uint32()) << (32 - width) >> (32 - width)
	}
	return values
}

func mask(tr *trial) Mask { return guarded[uint64](tr, MaskLen(tr.n)) }
