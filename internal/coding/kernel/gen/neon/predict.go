package neon

import (
	"math"

	. "github.com/skein-hpc/skein/internal/coding/kernel/gen/arm64" //nolint:staticcheck // Instructions read as in assembly.
)

func choose() {
	kernel("choose", 0, func() {
		dst, src, stride := Arg("dst"), cursorOf("src", S4), Arg("stride")
		left, up := src.behind(stride), src.behind(Arg("row"))
		farLeft, corner := left.behind(stride), up.behind(stride)
		one, most, last, numbers := splat(S4, 1), splat(S4, math.MaxUint16), splat(S4, 4), byLane(S4, func(lane int) int { return lane })
		until(256, func(Text) {
			var costs [5]V
			for _, start := range []int{6, 7, 38, 39} {
				var unions [5]V
				for j := start; j < start+32; j += 8 {
					v, l, u := src.load(j), left.load(j), up.load(j)
					d := S4.Do(SUB, v, l)
					for p, r := range [5]V{v, d, S4.Do(ADD, S4.Do(SUB, d, l), farLeft.load(j)), S4.Do(ADD, S4.Do(SUB, d, u), corner.load(j)), S4.Do(SUB, v, u)} {
						unions[p] = accumulate(ORR, unions[p], S4.Do(ABS, r))
					}
				}
				for p, u := range unions {
					costs[p] = accumulate(ADD, costs[p], S4.Right(S4.Do(SCVTF, S4.Do(ORR, S4.Do(ADD, u, u), one)), 19))
				}
			}
			numbered := func(sums, numbers V) V { return S4.Do(ORR, S4.Left(S4.Do(UMIN, sums, most), 8), numbers) }
			four, fifth := pairwise(S4, ADDP, 4, func(p int) V { return costs[p] }), S4.Spread(S4.Across(ADDV, costs[4]))
			Put(reduce(S4, UMINV, S4.Do(UMIN, numbered(four, numbers), numbered(fifth, last))), dst.At(0), 1)
			Advance(dst, Imm(1))
		}, src, left, up, farLeft, corner)
	})
}

// changes sets each bit that differs from the next lower one, so the result's
// bit length is the residual's width in two's complement.
func changes(v V) V { return S4.Do(EOR, v, S4.Do(ADD, v, v)) }

// eachWidth emits a loop that stores the width of each group, which is two of
// the vectors that residuals returns.
func eachWidth(residuals func(j int) V, cursors ...cursor) {
	widths, whole := Arg("widths"), splat(B16, 32)
	until(64, func(Text) {
		zeros := pairwise(H8, UZP1, 2, func(half int) V {
			return S4.Do(CLZ, pairwise(S4, UMAXP, 8, func(j int) V { return changes(residuals(8*half + j)) }))
		})
		StoreLow(B16.Do(SUB, whole, B16.Do(UZP1, zeros, zeros)), widths.At(0), 8)
		Advance(widths, Imm(8))
	}, cursors...)
}

func widths() {
	kernel("widths", 0, func() {
		src := cursorOf("src", S4)
		eachWidth(src.load, src)
	})
}

func differences() {
	for times, name := range []string{"differenceNever", "differenceOnce", "differenceTwice"} {
		kernel(name, 0, func() {
			dst, terms := cursorOf("dst", S4), []cursor{cursorOf("src", S4)}
			for _, lag := range []string{"a", "b"}[:times] {
				for _, term := range terms {
					terms = append(terms, term.behind(Arg(lag)))
				}
			}
			eachWidth(func(j int) V {
				r := terms[0].load(j)
				for k, term := range terms[1:] {
					r = S4.Do([]Op{SUB, SUB, ADD}[k], r, term.load(j))
				}
				Store(r, dst.vector(j))
				return r
			}, append(terms, dst)...)
		})
	}
}

// byStride loads a shuffle of 32-bit lanes for a stride of up to 4. That of stride 0 gives zeros.
func byStride(stride R, from func(stride, lane int) int) V {
	return Load(Scalar("ADD", stride.Shifted(4), Table(5*16, func(i int) int {
		if i < 16 {
			return 0xff
		}
		return laneShuffle(S4, i%16, func(lane int) int { return from(i/16, lane) })
	})).At(0))
}

// scanner returns a function that turns two vectors of differences into sums. On entry last holds
// the four sums before them, and on return their own last four.
func scanner(stride R) func(last V, v [2]V) [2]V {
	once := byStride(stride, func(s, lane int) int { return lane - s })
	twice := byStride(stride, func(s, lane int) int { return lane - 2*s })
	next := byStride(stride, func(s, lane int) int { return 4 + lane%s - s })
	nextButOne := byStride(stride, func(s, lane int) int { return 4 + (4+lane)%s - s })
	plus := func(v, source, shuffle V) V { return S4.Do(ADD, v, Shuffle(source, shuffle)) }
	return func(last V, v [2]V) [2]V {
		for k := range v {
			v[k] = plus(v[k], v[k], once)
			v[k] = plus(v[k], v[k], twice)
		}
		first := plus(v[0], last, next)
		return [2]V{first, S4.Into(last, ADD, plus(v[1], v[0], next), Shuffle(last, nextButOne))}
	}
}

// integrals emits the kernels that undo the predictors. It leaves out strides
// above 4, where Go's loop has short enough chains of dependence.
func integrals() {
	integral("sumRow", false, false, true)
	for _, kind := range []string{"Unit", "Short"} {
		integral("sum"+kind, true, false, false)
		integral("sumTwice"+kind, true, true, false)
		integral("sumPlane"+kind, true, false, true)
	}
}

func integral(name string, strided, twice, row bool) {
	kernel(name, 0, func() {
		values := cursorOf("values", S4)
		earlier := values.behind(Arg("lag"))
		var scan func(V, [2]V) [2]V
		var lasts []V
		if strided {
			scan = scanner(Scalar("NEG", Scalar("MOVB", Arg("table").At(0))))
			if twice || row {
				lasts = append(lasts, S4.Do(SUB, values.load(-1), earlier.load(-1)))
			}
			if !row {
				lasts = append(lasts, values.load(-1))
			}
		}
		until(16, func(Text) {
			for j := 0; j < 4; j += 2 {
				v := [2]V{values.load(j), values.load(j + 1)}
				for _, last := range lasts {
					v = scan(last, v)
				}
				for k, sums := range v {
					if row {
						sums = S4.Do(ADD, sums, earlier.load(j+k))
					}
					Store(sums, values.vector(j+k))
				}
			}
		}, values, earlier)
	})
}

func lagCosts() {
	kernel("lagCosts", 0, func() {
		dst, src, stride, count, ceiling := cursorOf("dst", S4), cursorOf("src", S4), Arg("stride"), Arg("count"), S4.Splat(Arg("ceiling"))
		until(32, func(Text) {
			var sums [8]V
			for j := range sums {
				sums[j] = S4.Do(EOR, ceiling, ceiling)
			}
			probe := Arg("probes")
			Loop(count, 1, func(Text) {
				here := cursor{Scalar("ADD", Scalar("MOVW", probe.At(0)).Shifted(2), src.R), S4}
				left, want := here.behind(stride), S4.Splat(Get(probe.At(4), 4))
				for j, sum := range sums {
					S4.Into(sum, ADD, sum, S4.Do(UMIN, S4.Do(ABS, S4.Do(SUB, S4.Do(ADD, want, left.load(j)), here.load(j))), ceiling))
				}
				Advance(probe, Imm(8))
			})
			for j, sum := range sums {
				Store(sum, dst.vector(j))
			}
		}, dst, src)
	})
}
