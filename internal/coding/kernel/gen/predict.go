package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func choose() {
	kernel("choose", "(dst *uint8, src *int32, n, stride, row int)", func() {
		dst, src, stride := arg("dst"), arg("src"), arg("stride")
		left, up := behind(src, stride), behind(src, arg("row"))
		farLeft, corner := behind(left, stride), behind(up, stride)
		each(256, func(i GPVirtual) {
			var costs [5]VecVirtual
			for half := range 2 {
				var unions [5]VecVirtual
				for j := range 4 {
					from := func(p Register) Mem { return at(p, i, 4).Offset(512*half + 128*j + 96) }
					v, l, u := load(from(src)), load(from(left)), load(from(up))
					d := y(VPSUBD, v, l)
					residuals := [5]VecVirtual{v, d, y(VPADDD, y(VPSUBD, d, l), from(farLeft)), y(VPADDD, y(VPSUBD, d, u), from(corner)), y(VPSUBD, v, u)}
					for p, r := range residuals {
						unions[p] = accumulate(VPOR, unions[p], into(r, VPABSD, r))
					}
				}
				for p, u := range unions {
					costs[p] = accumulate(VPADDD, costs[p], logarithm(u))
				}
			}
			first := y(VPHADDD, y(VPHADDD, costs[0], costs[1]), y(VPHADDD, costs[2], costs[3]))
			best := lowest(x(VPHMINPOSUW, x(VPACKUSDW, x(VPADDD, first.AsX(), upper(first)), fold(VPADDD, costs[4]))))
			SHRQ(U8(16), best)
			MOVB(best.As8(), Mem{Base: dst})
			INCQ(dst)
		})
	})
}

// logarithm is about 16 × (127 + log2(2v+1)).
func logarithm(v VecVirtual) VecVirtual {
	minusOne := y(VPCMPEQD, v, v)
	return y(VPSRLD, y(VCVTDQ2PS, y(VPSUBD, y(VPADDD, v, v), minusOne)), U8(19))
}

// accumulate combines v into total, which may be nil.
func accumulate[I instruction](combine I, total, v VecVirtual) VecVirtual {
	if total == nil {
		return v
	}
	return into(total, combine, total, v)
}

// difference emits a kernel that takes no difference, the one at lag a, or
// those at both a and b, as times is 0, 1 or 2. It also stores the groups'
// widths.
func difference(name string, times int) {
	kernel(name, "(dst *int32, widths *uint8, src *int32, n, a, b int, ahead *byte, pace int)", func() {
		dst, terms := arg("dst"), differenceTerms(times)
		eachWidth(prefetcher(), func(i GPVirtual, offset int) VecVirtual {
			r := load(at(terms[0], i, 4).Offset(offset))
			for j, combine := range []func(...Op){VPSUBD, VPSUBD, VPADDD}[:len(terms)-1] {
				into(r, combine, r, at(terms[j+1], i, 4).Offset(offset))
			}
			VMOVDQU(r, at(dst, i, 4).Offset(offset))
			return r
		})
	})
}

// differenceTerms returns pointers to the terms of a difference: the values,
// those at lags a and b, which are subtracted, and those at a+b, which are
// added.
func differenceTerms(times int) []Register {
	src := arg("src")
	terms := []Register{src}
	if times > 0 {
		terms = append(terms, behind(src, arg("a")))
	}
	if times > 1 {
		up := behind(src, arg("b"))
		terms = append(terms, up, behind(up, arg("a")))
	}
	return terms
}

// A scanner takes the eight sums before the first vector, and returns a
// function that turns each next vector of differences into sums.
type scanner func(before VecVirtual) func(VecVirtual) VecVirtual

// unitScanner is the scanner for a stride of 1. It sums within each half of a
// vector, and tracks the sum before each half separately, so that only
// additions depend on the previous vector.
func unitScanner() scanner {
	return func(before VecVirtual) func(VecVirtual) VecVirtual {
		carry, previous := y(VPERMD, splat32(7), before), zero()
		return func(v VecVirtual) VecVirtual {
			v = y(VPADDD, v, y(VPSLLDQ, v, U8(4)))
			v = y(VPADDD, v, y(VPSLLDQ, v, U8(8)))
			totals := y(VPSHUFD, v, U8(0xff))
			into(carry, VPADDD, carry, y(VPADDD, previous, y(VPERM2I128, previous, totals, U8(0x21))))
			into(previous, VMOVDQU, totals)
			return y(VPADDD, v, carry)
		}
	}
}

// stridedScanner is for strides of 2 to 7. The argument table holds three
// permutations: back one stride, back two (negative where that leaves the
// vector), and from each lane to its carry in the previous vector.
//
// Up to a stride of 4, each half of a vector of carries holds them all. The table
// then has a byte shuffle that moves them on, which has a much lower latency than
// a permutation.
func stridedScanner(short bool) scanner {
	table := arg("table")
	var moves [3]VecVirtual
	for j := range moves {
		moves[j] = y(VPMOVSXBD, Mem{Base: table, Disp: 8 * j})
	}
	outside := [2]VecVirtual{y(VPSRAD, moves[0], U8(31)), y(VPSRAD, moves[1], U8(31))}
	return func(before VecVirtual) func(VecVirtual) VecVirtual {
		carry := y(VPERMD, moves[2], before)
		return func(v VecVirtual) VecVirtual {
			for j, out := range outside {
				v = y(VPADDD, v, y(VPANDN, out, y(VPERMD, moves[j], v)))
			}
			sums := y(VPADDD, v, carry)
			if short {
				into(carry, VPADDD, y(VPSHUFB, carry, Mem{Base: table, Disp: 24}), y(VPERMD, moves[2], v))
			} else {
				into(carry, VPERMD, moves[2], sums)
			}
			return sums
		}
	}
}

func integrals() {
	integral("sumRow", nil, false, true)
	for _, s := range []struct {
		name string
		make func() scanner
	}{
		{"Unit", unitScanner},
		{"Short", func() scanner { return stridedScanner(true) }},
		{"Strided", func() scanner { return stridedScanner(false) }},
	} {
		integral("sum"+s.name, s.make, false, false)
		integral("sumTwice"+s.name, s.make, true, false)
		integral("sumPlane"+s.name, s.make, false, true)
	}
}

// integral emits a kernel that undoes, in place, a difference at the stride
// (unless newScanner is nil), and then one at the argument lag, which is the
// stride again or the row.
func integral(name string, newScanner func() scanner, twice, row bool) {
	kernel(name, "(values *int32, n, lag int, table *int8, ahead *byte, pace int)", func() { integrate(newScanner, twice, row) })
}

func integrate(newScanner func() scanner, twice, row bool) {
	values := arg("values")
	var earlier Register
	if twice || row {
		earlier = behind(values, arg("lag"))
	}
	var stages []func(VecVirtual) VecVirtual
	if newScanner != nil {
		scan, before := newScanner(), load(Mem{Base: values, Disp: -32})
		if earlier != nil {
			stages = append(stages, scan(y(VPSUBD, before, Mem{Base: earlier, Disp: -32})))
		}
		if !row {
			stages = append(stages, scan(before))
		}
	}
	prefetch := prefetcher()
	each(32, func(i GPVirtual) {
		prefetch(2)
		for offset := 0; offset < 128; offset += 32 {
			v := load(at(values, i, 4).Offset(offset))
			for _, stage := range stages {
				v = stage(v)
			}
			if row {
				v = y(VPADDD, v, at(earlier, i, 4).Offset(offset))
			}
			VMOVDQU(v, at(values, i, 4).Offset(offset))
		}
	})
}

// gather emits a loop that makes 32 sums at a time, each over a list of count
// entries, count being an argument. term adds one entry's part to the four
// vectors of sums.
func gather(start VecVirtual, term func(sums []VecVirtual, i, entry GPVirtual)) {
	dst, count := arg("dst"), arg("count")
	each(32, func(i GPVirtual) {
		sums := []VecVirtual{y(VMOVDQU, start), y(VMOVDQU, start), y(VMOVDQU, start), y(VMOVDQU, start)}
		loop(count, 1, func(entry GPVirtual, _ LabelRef) { term(sums, i, entry) })
		for j, sum := range sums {
			VMOVDQU(sum, at(dst, i, 4).Offset(32*j))
		}
	})
}

func strideCosts() {
	kernel("strideCosts", "(dst *uint32, src, places *int32, n int)", func() {
		dst, src, places, sums, none := arg("dst"), arg("src"), arg("places"), zero(), zero()
		bias := splat32(126)
		each(1, func(i GPVirtual) {
			p := GP64()
			MOVLQSX(at(places, i, 4), p)
			before := y(VPBLENDD, load(at(src, p, 4).Offset(-28)), none, U8(0x80))
			diff := y(VPSUBD, y(VPBROADCASTD, at(src, p, 4)), before)
			into(sums, VPADDD, sums, bitLength(y(VPXOR, diff, y(VPSRAD, diff, U8(31))), bias))
		})
		VMOVDQU(sums, Mem{Base: dst})
	})
}

func lagCosts() {
	kernel("lagCosts", "(dst *uint32, n int, src *int32, stride int, probes *int32, count int, ceiling uint32)", func() {
		src, probes, ceiling := arg("src"), arg("probes"), arg32("ceiling")
		left := behind(src, arg("stride"))
		gather(zero(), func(sums []VecVirtual, i, entry GPVirtual) {
			p := GP64()
			MOVLQSX(at(probes, entry, 8), p)
			ADDQ(i, p)
			want := y(VPBROADCASTD, at(probes, entry, 8).Offset(4))
			for j, sum := range sums {
				diff := y(VPSUBD, y(VPADDD, want, at(left, p, 4).Offset(32*j)), at(src, p, 4).Offset(32*j))
				into(sum, VPADDD, sum, y(VPMINUD, y(VPABSD, diff), ceiling))
			}
		})
	})
}

func weigh() {
	kernel("weigh", "(dst, src *int32, n int, taps *int32, count int, start int32)", func() {
		src, taps := arg("src"), arg("taps")
		gather(arg32("start"), func(sums []VecVirtual, i, entry GPVirtual) {
			p := GP64()
			MOVLQSX(at(taps, entry, 8), p)
			NEGQ(p)
			ADDQ(i, p)
			weight := y(VPBROADCASTD, at(taps, entry, 8).Offset(4))
			for j, sum := range sums {
				into(sum, VPADDD, sum, y(VPMULLD, weight, at(src, p, 4).Offset(32*j)))
			}
		})
	})
}

func subtractScaled() {
	kernel("subtractScaled", "(values, sums *int32, n int, shift uint32)", func() {
		values, sums, shift := arg("values"), arg("sums"), arg32("shift")
		each(8, func(i GPVirtual) {
			VMOVDQU(y(VPSUBD, load(at(values, i, 4)), y(VPSRAVD, load(at(sums, i, 4)), shift)), at(values, i, 4))
		})
	})
}
