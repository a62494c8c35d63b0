package series

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/memory"
)

// side is a writer or a reader.
type side struct {
	coder   Coder
	alone   segment.Coder
	records []*Record // by ID, from 1
}

func (s *side) keep() {
	r := &Record{ID: uint64(len(s.records) + 1)}
	for range PagesFor(s.coder.KeptBytes()) + 1 { // The caller may give more than is needed.
		r.Pages = append(r.Pages, new(Page))
	}
	s.coder.Keep(r)
	s.coder.End()
	s.records = append(s.records, r)
}

// link sends arrays of one shape, and checks each against the values that
// package segment would give.
type link struct {
	t              testing.TB
	writer, reader side
	// echo offers the last array to Choose as its other record, and offers no
	// earlier ones.
	echo bool
	// lines has each array continue the line of the one before, as a message would.
	lines bool
}

type sent struct {
	body    []byte
	parents []*Record // the reader's
	values  []byte
	layout  segment.Layout
	gain    float64 // over package segment
}

func (s sent) form() byte { return s.body[0] & formMask }

func send[T kernel.Float](l *link, floats []T, p segment.Precision) sent {
	l.t.Helper()
	given, w := memory.Bytes(floats), &l.writer
	s := sent{values: make([]byte, len(given)), layout: segment.Layout{Width: memory.SizeOf[T](), Bits: segment.FastBits}}
	before, want := slices.Clone(given), make([]byte, len(given))
	plain, _ := w.alone.Append(nil, given, s.layout.Width, p)
	if err := w.alone.Read(want, plain, s.layout); err != nil {
		l.t.Fatal(err)
	}

	w.coder.Messages, l.reader.coder.Messages = l.lines, l.lines
	w.coder.Begin(given, s.layout.Width, p)
	for _, parent := range l.choose() {
		s.parents = append(s.parents, l.reader.records[parent.ID-1])
	}
	s.body = w.coder.Append(nil, &w.alone)
	s.gain = float64(len(plain)) / float64(len(s.body))
	w.keep()
	if err := l.reader.coder.Read(s.values, s.body, s.parents, &l.reader.alone, s.layout); err != nil {
		l.t.Fatalf("%d values, %+v, form %d: %v", len(floats), p, s.form(), err)
	}
	l.reader.keep()
	if !bytes.Equal(s.values, want) || !bytes.Equal(given, before) {
		l.t.Fatalf("%d values, %+v, form %d: the values differ from those of package segment, or were overwritten", len(floats), p, s.form())
	}
	return s
}

func (l *link) choose() (parents []*Record) {
	earlier := slices.Clone(l.writer.records)
	slices.Reverse(earlier)
	if i := slices.IndexFunc(earlier, l.writer.coder.Repeat); i >= 0 {
		return earlier[i : i+1]
	}
	if l.lines && len(earlier) > 0 {
		return l.follow(earlier[0])
	}
	if l.echo && len(earlier) > 0 {
		parents, _ = l.writer.coder.Choose(nil, earlier[:1], 0)
	} else {
		parents, _ = l.writer.coder.Choose(earlier, nil, 0)
	}
	return parents
}

func (l *link) follow(last *Record) []*Record {
	c := &l.writer.coder
	if (last.Shape != c.Shape || last.predicted && !c.Resembles(last)) && (!c.MayAlign(last.Shape) || c.Align([]*Record{last}) == nil) {
		return nil
	}
	line := []*Record{last}
	for len(line) < MaxOrder && last.previous != 0 {
		last = l.writer.records[last.previous-1]
		line = append(line, last)
	}
	parents, _ := c.Continue(line, 0)
	return parents
}

// orbits gives the steps of values that each circle at a rate of their own, so that neighbours tell nothing.
func orbits[T kernel.Float](r *rand.Rand, n int, scale, rate float64) func(step int) []T {
	phases, rates := make([]float64, n), make([]float64, n)
	for i := range phases {
		phases[i], rates[i] = 2*math.Pi*r.Float64(), rate*(1+r.Float64())
	}
	return func(step int) []T {
		values := make([]T, n)
		for i := range values {
			values[i] = T(scale * math.Sin(phases[i]+rates[i]*float64(step)))
		}
		return values
	}
}

func bothTypes(t *testing.T, narrow, wide func(*testing.T)) {
	t.Run("float32", narrow)
	t.Run("float64", wide)
}

// oddValue is a NaN with a payload, an infinity, a zero, a subnormal, a fill value or any bits, of either sign.
func oddValue[T kernel.Float](r *rand.Rand) T {
	exponent, mantissa := uint64(0x7ff<<52), r.Uint64()>>12
	if memory.SizeOf[T]() == 4 {
		exponent, mantissa = 0xff<<23, mantissa>>29
	}
	word := []uint64{exponent | mantissa, exponent, 0, mantissa, 1, exponent - 1, r.Uint64()}[r.IntN(7)]
	if word ^= uint64(r.IntN(2)) << (8*memory.SizeOf[T]() - 1); r.IntN(4) == 0 {
		return []T{-9999, -1e34, 9.97e36}[r.IntN(3)]
	}
	return memory.View[T](memory.Of(&word))[0]
}

// randomSeries sends arrays with odd values that stay, move or change, within a bound that may change too.
func randomSeries[T kernel.Float](t testing.TB, seed uint64, each func(sent)) {
	r, l := rand.New(rand.NewPCG(seed, 1)), link{t: t, lines: seed%5 >= 3}
	exponents, digits := 130.0, 36.0
	if memory.SizeOf[T]() == 8 {
		exponents, digits = 1024, 60
	}
	n, scale := 1+r.IntN(1<<r.IntN(13)), math.Exp2(exponents*(2*r.Float64()-1)/float64(1+r.IntN(6)))
	if seed%3 == 0 {
		n += leastFitted
	}
	at, e := orbits[T](r, n, scale, math.Exp2(-2-12*r.Float64())), math.Exp2(-digits*r.Float64())
	odd, fill, share, restless := r.Uint64(), oddValue[T](r), r.IntN(14), r.IntN(3) == 0
	for step := range 8 {
		values := at(step - step/7)
		if restless {
			odd, e = r.Uint64(), e*(0.5+0.5*r.Float64())
		}
		places := rand.New(rand.NewPCG(odd, 2))
		for range n >> share {
			if i := places.IntN(n); places.IntN(4) == 0 {
				values[i] = oddValue[T](places)
			} else {
				values[i] = fill
			}
		}
		if l.lines && step%3 == 2 {
			from := r.IntN(n)
			values = append(slices.Delete(values, from, min(from+r.IntN(7), n)), fill)
		}
		each(send(&l, values, []segment.Precision{{}, {Tolerance: min(e*scale, math.MaxFloat64)}, {Tolerance: e, Pointwise: true}, {Tolerance: e * scale / 64}}[seed%4]))
	}
}

func TestValuesAreThoseOfSegments(t *testing.T) {
	bothTypes(t, sameValues[float32], sameValues[float64])
}

func sameValues[T kernel.Float](t *testing.T) {
	var forms [formInherited + 1]int
	seeds := uint64(400)
	if testing.Short() {
		seeds = 100
	}
	for seed := range seeds {
		randomSeries[T](t, seed, func(s sent) { forms[s.form()]++ })
	}
	if slices.Min(forms[:formInherited]) < 10 {
		t.Errorf("the forms were used %v times", forms)
	}
}

func expect(t *testing.T, what string, s sent, form byte, gain float64) {
	t.Helper()
	if s.form() != form || s.gain < gain {
		t.Errorf("%s: form %d gained %.2f, want form %d and %v", what, s.form(), s.gain, form, gain)
	}
}

func TestEachFormIsChosenAndGains(t *testing.T) { bothTypes(t, eachForm[float32], eachForm[float64]) }

func eachForm[T kernel.Float](t *testing.T) {
	const n = 5001
	for _, p := range []segment.Precision{{}, {Tolerance: 1e-6}, {Tolerance: 1e-6, Pointwise: true}} {
		r, l, name := rand.New(rand.NewPCG(1, 3)), &link{t: t}, fmt.Sprintf("%+v, ", p)
		for range 4 {
			expect(t, name+"unrelated", send(l, orbits[T](r, n, 1, 1)(0), p), formAlone, 0.99)
		}

		var s sent
		l = &link{t: t}
		at := orbits[T](r, leastFitted-1, 1, 1e-3)
		for step := range 8 {
			s = send(l, at(step), p)
		}
		expect(t, name+"smooth", s, formExtrapolated, 2.5)
		expect(t, name+"again", send(l, at(2), p), formRepeat, 300)

		l = &link{t: t}
		a, b, mix := orbits[T](r, n, 1, 1)(0), orbits[T](r, n, 1, 1)(0), make([]T, n)
		for i := range mix {
			mix[i] = 0.3*a[i] - 0.6*b[i]
		}
		send(l, a, p)
		send(l, b, p)
		expect(t, name+"mixed", send(l, mix, p), formFitted, 3)

		l = &link{t: t, echo: true}
		send(l, a, p)
		for i := range a {
			a[i] /= 64
		}
		least := 100.0 // Every prediction is exact.
		if p.Tolerance > 0 && !p.Pointwise {
			least = 8
		}
		expect(t, name+"scaled", send(l, a, p), formFitted, least)
	}
}

// Particles of three values leave the array and enter it, at any place.
func TestLinesFollowValuesThatMove(t *testing.T) { bothTypes(t, moving[float32], moving[float64]) }

func moving[T kernel.Float](t *testing.T) {
	for _, p := range []segment.Precision{{}, {Tolerance: 1e-6}} {
		for _, every := range []int{1, 10} {
			const particles = 700
			r, l, gain := rand.New(rand.NewPCG(1, 9)), &link{t: t, lines: true}, 0.0
			at, absent := orbits[T](r, 3*particles, 1, 1e-3), make([]bool, particles)
			for step := range 40 {
				for i := 0; i < 4 && step%every == 0; i++ {
					k := r.IntN(particles)
					absent[k] = !absent[k]
				}
				var values []T
				for i, v := range at(step) {
					if !absent[i/3] {
						values = append(values, v)
					}
				}
				if s := send(l, values, p); step >= 10 && (gain == 0 || s.gain < gain) {
					gain = s.gain
				}
			}
			if gain < 2.5 {
				t.Errorf("%+v, moving every %d steps: the worst step gained %.2f", p, every, gain)
			}
		}
	}
}

func TestAShortWaveInheritsItsWeights(t *testing.T) {
	r, l, inherited := rand.New(rand.NewPCG(1, 10)), &link{t: t, lines: true}, 0
	phases, values := orbits[float64](r, 200, 3, 0)(0), make([]float64, 200)
	for step := range 40 {
		for i, phase := range phases {
			values[i] = math.Sin(phase + 0.2*float64(step)) // A polynomial leaves most of the bits.
		}
		if s := send(l, values, segment.Precision{}); s.form() == formInherited && s.gain > 4 {
			inherited++
		}
	}
	if inherited < 20 {
		t.Errorf("%d steps inherited their weights", inherited)
	}
}

func TestStoredStreamsRefuseTheFormsOfMessages(t *testing.T) {
	var c Coder
	var s sent
	l, at := &link{t: t, lines: true}, orbits[float64](rand.New(rand.NewPCG(1, 11)), 100, 1, 1e-3)
	for step := range 3 {
		s = send(l, at(step), segment.Precision{})
	}
	if err := c.Read(s.values, s.body, s.parents, new(segment.Coder), s.layout); s.body[0]&nibblesFlag == 0 || err == nil {
		t.Errorf("a body that starts with %#x gave the error %v", s.body[0], err)
	}
}

func TestFillValuesDoNotSwayAFit(t *testing.T) {
	for _, p := range []segment.Precision{{Tolerance: 1e-5}, {Tolerance: 1e-5, Pointwise: true}} {
		r, l := rand.New(rand.NewPCG(1, 8)), &link{t: t}
		a, b, mix := orbits[float32](r, 4000, 1, 1)(0), orbits[float32](r, 4000, 1, 1)(0), make([]float32, 4000)
		for i := range mix {
			if mix[i] = 0.3*a[i] - 0.6*b[i]; i%400 < 100 {
				a[i], b[i], mix[i] = -1e34, -1e34, -1e34
			}
		}
		send(l, a, p)
		send(l, b, p)
		expect(t, fmt.Sprintf("%+v", p), send(l, mix, p), formFitted, 3)
	}
}

func TestInterleavedSeriesFindTheirOwnParents(t *testing.T) {
	r, l := rand.New(rand.NewPCG(1, 4)), &link{t: t}
	series := []func(int) []float64{orbits[float64](r, 700, 1, 1e-3), orbits[float64](r, 700, 1, 1e-3), orbits[float64](r, 700, 1, 1e-3)}
	for i := range 24 {
		if s := send(l, series[i%3](i/3), segment.Precision{}); i >= 21 {
			expect(t, "a series", s, formExtrapolated, 3)
		}
	}
}

func TestNumberingsStayCoarse(t *testing.T) { bothTypes(t, coarse[float32], coarse[float64]) }

func coarse[T kernel.Float](t *testing.T) {
	spoilers := map[string]func(values []T, step int){
		"nothing": func([]T, int) {},
		"one NaN": func(values []T, _ int) { values[7] = T(math.NaN()) },
		"fill": func(values []T, step int) {
			copy(values[1000+step:], slices.Repeat([]T{-1e34}, 900))
		},
		"subnormals": func(values []T, step int) {
			for i := 0; i < len(values); i += 50 {
				memory.Bytes(values[i:])[0], values[i+1] = byte(step), 0
				clear(memory.Bytes(values[i : i+1])[1:])
			}
		},
	}
	bounds := map[string]func(step int) segment.Precision{
		"abs":             func(int) segment.Precision { return segment.Precision{Tolerance: 1e-4} },
		"beyond the knee": func(int) segment.Precision { return segment.Precision{Tolerance: 3e-6} },
		"changing steps":  func(step int) segment.Precision { return segment.Precision{Tolerance: 1e-4 + 1e-5*float64(step)} },
		"pointwise":       func(int) segment.Precision { return segment.Precision{Tolerance: 1e-4, Pointwise: true} },
	}
	if memory.SizeOf[T]() == 8 {
		bounds["long codes"] = func(int) segment.Precision { return segment.Precision{Tolerance: 1e-11} }
	}
	for spoiler, spoil := range spoilers {
		for name, bound := range bounds {
			var s sent
			l, at := &link{t: t}, orbits[T](rand.New(rand.NewPCG(1, 5)), 4000, 1, 1e-3)
			for step := range 7 {
				values := at(step)
				spoil(values, step)
				s = send(l, values, bound(step))
			}
			if s.gain < 2.2 {
				t.Errorf("%s, with %s: form %d gained %.2f", name, spoiler, s.form(), s.gain)
			}
		}
	}
}

func TestWrongParentsAreErrors(t *testing.T) {
	var (
		c     Coder
		alone segment.Coder
		s     sent
	)
	l, at := &link{t: t}, orbits[float64](rand.New(rand.NewPCG(1, 6)), 700, 1, 1e-3)
	for step := range 5 {
		s = send(l, at(step), segment.Precision{})
	}
	other := &link{t: t}
	send(other, at(0)[1:], segment.Precision{})
	for _, s := range []sent{s, send(l, at(4), segment.Precision{})} {
		read := func(parents ...*Record) error { return c.Read(s.values, s.body, parents, &alone, s.layout) }
		if err := read(slices.Concat(l.reader.records[:1], s.parents[1:])...); !errors.Is(err, ErrDisagree) {
			t.Errorf("form %d with a wrong parent: %v", s.form(), err)
		}
		for name, parents := range map[string][]*Record{
			"none": nil, "too few": s.parents[1:], "too many": slices.Repeat(s.parents, MaxParents+1), "a shorter one": other.reader.records,
		} {
			if read(parents...) == nil {
				t.Errorf("form %d took %s", s.form(), name)
			}
		}
		if err := read(s.parents...); err != nil {
			t.Errorf("form %d after the errors: %v", s.form(), err)
		}
	}
}

func TestDamagedBodiesAreErrors(t *testing.T) { bothTypes(t, damage[float32], damage[float64]) }

func damage[T kernel.Float](t *testing.T) {
	const margin = 64
	var (
		c     Coder
		alone segment.Coder
	)
	r, fence := rand.New(rand.NewPCG(1, 7)), bytes.Repeat([]byte{7}, margin)
	for seed := range uint64(60) {
		randomSeries[T](t, seed, func(s sent) {
			c.Messages = s.body[0] > formFitted
			room := slices.Concat(fence, s.values, fence)
			dst := room[margin:][:len(s.values)]
			if c.Read(dst, slices.Clip(s.body[:r.IntN(len(s.body))]), s.parents, &alone, s.layout) == nil {
				t.Fatalf("form %d was read in part", s.form())
			}
			for range 16 {
				body := slices.Clip(slices.Clone(s.body))
				for range 1 + r.IntN(3) {
					body[r.IntN(min(len(body), 8<<r.IntN(10)))] = byte(r.Uint32() >> (24 + r.IntN(8)))
				}
				if c.Read(dst, body, s.parents, &alone, s.layout) == nil && !bytes.Equal(dst, s.values) {
					t.Fatalf("form %d gave wrong values", s.form())
				}
			}
			if !bytes.Equal(room[:margin], fence) || !bytes.Equal(room[margin+len(dst):], fence) {
				t.Fatalf("form %d wrote outside dst", s.form())
			}
		})
	}
}
