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

func difference(name string, times int) {
	lags := map[int]string{1: "a", 2: "a, b"}[times]
	kernel(name, "(dst, src *int32, n, "+lags+" int)", func() {
		dst, src, a := arg("dst"), arg("src"), arg("a")
		terms := []Register{src, behind(src, a)}
		if times == 2 {
			up := behind(src, arg("b"))
			terms = append(terms, up, behind(up, a))
		}
		each(32, func(i GPVirtual) {
			for offset := 0; offset < 128; offset += 32 {
				from := func(term int) Mem { return at(terms[term], i, 4).Offset(offset) }
				r := y(VPSUBD, load(from(0)), from(1))
				if times == 2 {
					r = y(VPADDD, y(VPSUBD, r, from(2)), from(3))
				}
				VMOVDQU(r, at(dst, i, 4).Offset(offset))
			}
		})
	})
}

// A scanner takes the eight sums before the first vector, and returns a
// function that turns each next vector of differences into sums.
type scanner func(before VecVirtual) func(VecVirtual) VecVirtual

// unitScanner is for a stride of 1. Only one addition waits for the previous vector.
func unitScanner() scanner {
	none := zero()
	return func(before VecVirtual) func(VecVirtual) VecVirtual {
		carry := y(VPERMD, splat32(7), before)
		return func(v VecVirtual) VecVirtual {
			v = y(VPADDD, v, y(VPSLLDQ, v, U8(4)))
			v = y(VPADDD, v, y(VPSLLDQ, v, U8(8)))
			own := y(VPSHUFD, v, U8(0xff))
			other := y(VPERM2I128, own, own, U8(1))
			v = y(VPADDD, y(VPADDD, v, y(VPBLENDD, none, other, U8(0xf0))), carry)
			into(carry, VPADDD, carry, y(VPADDD, own, other))
			return v
		}
	}
}

// stridedScanner is for strides of 2 to 7. The argument table holds three
// permutations: back one stride, back two (negative where that leaves the
// vector), and from each lane to its carry in the previous vector.
func stridedScanner() scanner {
	table := arg("table")
	var moves [3]VecVirtual
	for j := range moves {
		moves[j] = y(VPMOVSXBD, Mem{Base: table, Disp: 8 * j})
	}
	outside := [2]VecVirtual{y(VPSRAD, moves[0], U8(31)), y(VPSRAD, moves[1], U8(31))}
	return func(previous VecVirtual) func(VecVirtual) VecVirtual {
		return func(v VecVirtual) VecVirtual {
			for j, out := range outside {
				v = y(VPADDD, v, y(VPANDN, out, y(VPERMD, moves[j], v)))
			}
			return into(previous, VPADDD, v, y(VPERMD, moves[2], previous))
		}
	}
}

func integrals() {
	integral("sumRow", nil, false, true)
	for _, s := range []struct {
		name string
		make func() scanner
	}{{"Unit", unitScanner}, {"Strided", stridedScanner}} {
		integral("sum"+s.name, s.make, false, false)
		integral("sumTwice"+s.name, s.make, true, false)
		integral("sumPlane"+s.name, s.make, false, true)
	}
}

// integral undoes, in place, a difference at the stride (unless newScanner is
// nil) and then one at the argument lag: the stride again, or the row.
func integral(name string, newScanner func() scanner, twice, row bool) {
	kernel(name, "(values *int32, n, lag int, table *int8)", func() {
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
		each(8, func(i GPVirtual) {
			v := load(at(values, i, 4))
			for _, stage := range stages {
				v = stage(v)
			}
			if row {
				v = y(VPADDD, v, at(earlier, i, 4))
			}
			VMOVDQU(v, at(values, i, 4))
		})
	})
}

// gather emits 32 sums at a time over a list, the argument count long. term
// adds one entry's share to the four vectors of sums.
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
				miss := y(VPSUBD, y(VPADDD, want, at(left, p, 4).Offset(32*j)), at(src, p, 4).Offset(32*j))
				into(sum, VPADDD, sum, y(VPMINUD, y(VPABSD, miss), ceiling))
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
