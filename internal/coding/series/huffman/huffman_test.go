package huffman

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein/internal/coding/segment/wire"
)

func room(n int) []byte { return make([]byte, n, n+Slack) }

// drawn returns symbols with a geometric distribution about a centre, and their
// entropy in bits.
func drawn(random *rand.Rand, n, most int) (symbols []byte, entropy float64) {
	symbols, counts := room(n), make([]float64, most+1)
	centre, scale := random.IntN(most+1), math.Exp2(9*random.Float64()-4)
	for i := range symbols {
		symbols[i] = byte((centre + int(scale*random.ExpFloat64())) % (most + 1))
		counts[symbols[i]]++
	}
	for _, count := range counts {
		entropy += count * math.Log2(float64(n)/max(count, 1))
	}
	return symbols, entropy
}

func TestSymbolsComeBackFromLittleMoreThanTheirEntropy(t *testing.T) {
	var c Coder
	random := rand.New(rand.NewPCG(1, 1))
	for range 400 {
		n, most := int(math.Exp2(16*random.Float64())), 1+random.IntN(MaxSymbol)
		symbols, entropy := drawn(random, n, most)
		code := c.Append(nil, symbols)
		excess := 0.15 // bits a symbol, unless one is most of them
		if entropy < 2.5*float64(n) {
			excess = 1
		}
		if limit := (entropy+excess*float64(n))/8 + float64(100*(1+n/runLen)); float64(len(code)) > limit {
			t.Fatalf("%d symbols take %d bytes, want at most %.0f", n, len(code), limit)
		}
		r, back := wire.NewReader(code), room(n)
		if c.Read(back, &r); r.Failed() || len(r.Rest()) > 0 || !slices.Equal(back, symbols) {
			t.Fatalf("%d symbols came back changed, with %d bytes left: %q", n, len(r.Rest()), r.Problem())
		}
	}
}

func TestNoCodeIsTooLong(t *testing.T) {
	counts, n := []int32{1, 1}, 2
	for last := 1; n+int(counts[last]+counts[last-1]) <= runLen; last++ {
		counts = append(counts, counts[last]+counts[last-1])
		n += int(counts[last+1])
		if d := shortest(counts, n); slices.Max(d[:]) > maxDepth {
			t.Errorf("the counts %v have the depths %v", counts, d)
		}
	}
}

func TestDamageGivesAnErrorOrLegalSymbols(t *testing.T) {
	var c Coder
	random := rand.New(rand.NewPCG(2, 1))
	for range 2000 {
		symbols, _ := drawn(random, 1+random.IntN(500), MaxSymbol)
		code := c.Append(nil, symbols)
		short := wire.NewReader(code[:random.IntN(len(code))])
		if c.Read(symbols, &short); !short.Failed() {
			t.Fatal("a truncated code was taken")
		}
		code[random.IntN(len(code))] ^= byte(1 + random.IntN(255))
		r := wire.NewReader(code)
		if c.Read(symbols, &r); !r.Failed() && slices.Max(symbols) > MaxSymbol {
			t.Fatalf("a damaged code gave the symbol %d", slices.Max(symbols))
		}
	}
}
