package kernel

import (
	"math"
	"slices"
	"testing"
)

func TestAdd(t *testing.T) {
	twins(t, add[float32, uint32])
	twins(t, add[float64, uint64])
}

func add[T Float, W Word](tr *trial) {
	a, b, dst := As[T](floats[W](tr, 1)), As[T](floats[W](tr, 1)), guarded[T](tr, tr.n)
	Add(dst, a, b)
	for i, got := range dst {
		if want := a[i] + b[i]; got != want && !(math.IsNaN(float64(got)) && math.IsNaN(float64(want))) {
			tr.Errorf("%v + %v = %v", a[i], b[i], got)
		}
	}
	if Add(a, a, b); !slices.Equal(As[W](a), As[W](dst)) {
		tr.Error("the sum in place differs")
	}
	record(tr, dst...)
}

func TestRangeLeavesOutTheExtremes(t *testing.T) {
	twins(t, trimmedRange[float32, uint32])
	twins(t, trimmedRange[float64, uint64])
}

func trimmedRange[T Float, W Word](tr *trial) {
	values := As[T](floats[W](tr, 1))
	for i := range values {
		if tr.IntN(3) == 0 {
			values[i] = values[tr.IntN(len(values))]
		}
	}
	var r Range[T]
	cut := tr.IntN(tr.n + 1)
	r.Add(values[cut:])
	r.Add(values[:cut])
	finite := slices.DeleteFunc(slices.Clone(values), func(x T) bool { return math.IsNaN(float64(x * 0)) })
	slices.Sort(finite)
	var want float64
	if distinct := slices.Compact(finite); len(distinct) > 3 {
		want = math.Nextafter(float64(distinct[len(distinct)-2])-float64(distinct[1]), 0)
	}
	if r.Width() != want {
		tr.Errorf("the width is %v, want %v", r.Width(), want)
	}
}

func TestRound(t *testing.T) {
	twins(t, func(tr *trial) { round[uint32](tr, 1+tr.IntN(23)) })
	twins(t, func(tr *trial) { round[uint64](tr, 1+tr.IntN(52)) })
}

func round[W Word](tr *trial, drop int) {
	src, dst, m := floats[W](tr, 1), guarded[W](tr, tr.n), mask(tr)
	Round(dst, m, src, drop)
	for i, v := range dst {
		if m.Has(i) != (v&(1<<drop-1) != 0) || max(v, src[i])-min(v, src[i]) > 1<<(drop-1) {
			tr.Errorf("%#x without %d bits is %#x, flagged %v", src[i], drop, v, m.Has(i))
		}
	}
	record(tr, dst...)
}

func TestGrid32(t *testing.T) {
	twins(t, func(tr *trial) {
		tolerance := math.Exp2(200*tr.Float64() - 110)
		g, _ := NewGrid[uint32](tolerance)
		src, dst, m := floats[uint32](tr, tolerance*math.Exp2(34*tr.Float64())), guarded[uint32](tr, tr.n), mask(tr)
		codes, _ := quantized(tr, &g, m, src)
		g.Dequantize(dst, codes)
		checkGrid(tr, &g, As[float32](dst), As[float32](src), m, tolerance)
	})
}

func TestGrid64(t *testing.T) {
	twins(t, func(tr *trial) {
		tolerance := math.Exp2(2000*tr.Float64() - 1010)
		g, _ := NewGrid[uint64](tolerance)
		src, dst, m := floats[uint64](tr, tolerance*math.Exp2(54*tr.Float64())), guarded[uint64](tr, tr.n), mask(tr)
		codes, _ := quantized(tr, &g, m, src)
		g.Dequantize(dst, codes)
		checkGrid(tr, &g, As[float64](dst), As[float64](src), m, tolerance)
	})
}

func quantized[W Word](tr *trial, g *Grid[W], m Mask, src []W) (c Codes, plain bool) {
	c = Codes{guarded[int32](tr, tr.n), guarded[int32](tr, tr.n)}
	if plain = g.Quantize(c, m, src); plain {
		c.High = nil
	}
	return c, plain
}

func checkGrid[T Float, W Word](tr *trial, g *Grid[W], got, src []T, m Mask, tolerance float64) {
	snapped := guarded[T](tr, tr.n)
	g.Snap(As[W](snapped), As[W](src))
	record(tr, snapped...)
	record(tr, m...)
	for i, x := range src {
		if m.Has(i) {
			continue
		}
		if got[i] != snapped[i] || !(math.Abs(float64(got[i])-float64(x)) <= tolerance) {
			tr.Errorf("%v became %v, beyond %v", x, got[i], tolerance)
		}
		record(tr, got[i])
	}
}

func TestGrid32FlagsNoOrdinaryValue(t *testing.T) {
	twins(t, func(tr *trial) {
		tolerance := math.Exp2(-20 * tr.Float64())
		g, _ := NewGrid[uint32](tolerance)
		src, m := guarded[float32](tr, tr.n), mask(tr)
		for i := range src {
			src[i] = float32(tolerance * math.Exp2(30*tr.Float64()))
		}
		if quantized(tr, &g, m, As[uint32](src)); m.Count() > 0 {
			tr.Errorf("%d values miss the tolerance %v", m.Count(), tolerance)
		}
	})
}

func TestCompactAndExpand(t *testing.T) {
	twins(t, compactAndExpand[uint32])
	twins(t, compactAndExpand[uint64])
}

func compactAndExpand[W Word](tr *trial) {
	full, m, value := floats[W](tr, 1), mask(tr), W(tr.Uint64())
	for range tr.IntN(2*tr.n+1) / 2 {
		full[tr.IntN(tr.n)] = value
	}
	back, rest := guarded[W](tr, tr.n), Remove(guarded[W](tr, tr.n+Slack), full, m, value)
	if Insert(back, rest, m, value); !slices.Equal(back, full) || slices.Contains(rest, value) {
		tr.Error("Remove left a value, or Insert does not undo it")
	}
	clear(back)
	for _, flagged := range []bool{true, false} {
		dense := Compact(guarded[W](tr, tr.n+Slack), full, m, flagged)
		if !slices.Equal(dense, slices.DeleteFunc(slices.Clone(full), func(v W) bool { return (v == value) != flagged })) {
			tr.Errorf("Compact(%v) kept the wrong values", flagged)
		}
		Expand(back, dense, m, flagged)
	}
	if !slices.Equal(back, full) {
		tr.Error("Expand does not undo Compact")
	}
}

func TestEdges(t *testing.T) {
	twins(t, func(tr *trial) {
		m, flag, rarity := mask(tr), false, 1+tr.IntN(40)
		var want []uint32
		for i := range 64 * len(m) {
			if tr.IntN(rarity) == 0 {
				flag, want = !flag, append(want, uint32(i))
			}
			if flag {
				m.Set(i)
			}
		}
		most := 1 + tr.IntN(2*len(want)+1)
		got := m.Edges(guarded[uint32](tr, most+EdgeSlack), most)
		if len(got) < min(most, len(want)) || !slices.Equal(got, want[:len(got)]) {
			tr.Errorf("with a limit of %d the edges are %v, want %v", most, got, want)
		}
		record(tr, got...)
	})
}

func TestAddendGivesTheSumOfTheDecodedTerms(t *testing.T) {
	plain := 0
	twins(t, func(tr *trial) { plain += addend[float32, uint32](tr) })
	twins(t, func(tr *trial) { plain += addend[float64, uint64](tr) })
	if active.narrow.addCodes != nil && plain == 0 {
		t.Error("no codes were added as they are")
	}
}

// addend returns the number of values that took the fast path.
func addend[T Float, W Word](tr *trial) int {
	term := func() (values []W, g Grid[W]) {
		tolerance := math.Exp2(40*tr.Float64() - 20)
		g, _ = NewGrid[W](tolerance)
		scale := tolerance * math.Exp2(17*tr.Float64())
		if values = floats[W](tr, scale); tr.IntN(4) > 0 {
			for i := range values {
				As[T](values)[i] = T(tr.NormFloat64() * scale)
			}
		}
		return values, g
	}
	own, ownGrid := term()
	other, g := term()
	a, rounded := Addend[W]{Values: own, Last: tr.IntN(2) == 0}, slices.Clone(own)
	if tr.IntN(4) > 0 {
		a.Grid = &ownGrid
		_, a.Plain = quantized(tr, &ownGrid, mask(tr), own)
		ownGrid.Snap(rounded, own)
	}
	if short := guarded[W](tr, tr.n); a.Plain {
		if ownGrid.SnapPlain(short, own); !slices.Equal(short, rounded) {
			tr.Error("SnapPlain differs from Snap")
		}
	}
	m, decoded, done := mask(tr), other, 0
	codes, _ := quantized(tr, &g, m, other)
	if m.Count() == 0 {
		g.Dequantize(decoded, codes)
	}
	want, first, second := make([]T, tr.n), rounded, decoded
	if a.Last {
		first, second = second, first
	}
	Add(want, As[T](first), As[T](second))
	dst := [][]W{guarded[W](tr, tr.n), own}[tr.IntN(2)]
	if m.Count() == 0 {
		done = a.AddCodes(dst, &g, codes)
	}
	a.Values = own[done:]
	if a.Add(dst[done:], decoded[done:]); !slices.Equal(dst, As[W](want)) {
		tr.Errorf("the sums differ, of which %d came from codes", done)
	}
	record(tr, dst...)
	return done
}

func TestHalveAndJoin(t *testing.T) {
	twins(t, func(tr *trial) {
		src, back, high, low := floats[uint64](tr, 1), guarded[uint64](tr, tr.n), guarded[uint32](tr, tr.n), guarded[uint32](tr, tr.n)
		Halve(high, low, src)
		if Join(back, high, low); !slices.Equal(back, src) {
			tr.Error("Join does not undo Halve")
		}
		record(tr, high...)
	})
}

func TestOrderingLosesNothing(t *testing.T) {
	twins(t, func(tr *trial) {
		src, ranks, back, zeros := floats[uint32](tr, 1), guarded[int32](tr, tr.n), guarded[uint32](tr, tr.n), tr.IntN(32)
		for i := range src {
			src[i] &^= 1<<zeros - 1
		}
		for _, sign := range []Sign{Unsigned, Mirrored, Lowest} {
			o := NewOrdering(src, sign)
			o.Bias = tr.Uint32()
			o.Order(ranks, src)
			if o.Unorder(back, ranks); !slices.Equal(back, src) {
				tr.Errorf("%+v loses bits", o)
			}
			record(tr, ranks...)
		}
	})
}

// The assembly for plain values tracks only a few extremes, and must still
// notice any value that is not plain.
func TestQuantizeNoticesOneValueThatIsNotPlain(t *testing.T) {
	twins(t, oneAmongPlain[float32, uint32])
	twins(t, oneAmongPlain[float64, uint64])
}

func oneAmongPlain[T Float, W Word](tr *trial) {
	const tolerance = 0x1.3p-10
	tr.n += Block
	g, _ := NewGrid[W](tolerance)
	normal, huge, sign := limits[W]()
	src, dst, m := guarded[W](tr, tr.n), guarded[W](tr, tr.n), mask(tr)
	codes := Codes{guarded[int32](tr, tr.n), guarded[int32](tr, tr.n)}
	far := As[W]([]T{tolerance * 0x1p17, tolerance * 0x1.1p32, tolerance * 0x1p52})
	for _, odd := range append(far, 0, 1, normal-1, normal, huge, sign-normal, sign-1) {
		for i := range src {
			As[T](src)[i] = T(i%7) - 3
		}
		src[tr.IntN(tr.n)] = odd | sign*W(tr.IntN(2))
		c := codes
		if g.Quantize(c, m, src) {
			c.High = nil
		}
		g.Dequantize(dst, c)
		checkGrid(tr, &g, As[T](dst), As[T](src), m, tolerance)
	}
}
