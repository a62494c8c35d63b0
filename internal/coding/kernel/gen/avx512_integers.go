package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func difference512(name string, times int) {
	variant(name, func() {
		dst, widths, terms, prefetch, whole := arg("dst"), arg("widths"), differenceTerms(times), prefetcher(), single512.splat(32)
		order := bytes512(func(group int) int { return 4*(group/2) + 32*(group%2) })
		each(64, func(i GPVirtual) {
			prefetch(4)
			changes := func(j int) VecVirtual {
				r := load512(at(terms[0], i, 4).Offset(64 * j))
				for k, combine := range []func(...Op){VPSUBD, VPSUBD, VPADDD}[:len(terms)-1] {
					into(r, combine, r, at(terms[k+1], i, 4).Offset(64*j))
				}
				VMOVDQU64(r, at(dst, i, 4).Offset(64*j))
				return z(VPXORD, r, z(VPADDD, r, r))
			}
			pair := func(j int) VecVirtual {
				a, b := changes(j), changes(j+1)
				return z(VPORD, z(VPUNPCKLDQ, a, b), z(VPUNPCKHDQ, a, b))
			}
			a, b := pair(0), pair(2)
			fours := z(VPORD, z(VPUNPCKLQDQ, a, b), z(VPUNPCKHQDQ, a, b))
			eights := z(VPORD, fours, z(VALIGND, fours, fours, U8(4)))
			VMOVQ(z(VPERMB, order, z(VPSUBD, whole, z(VPLZCNTD, eights))).AsX(), Mem{Base: widths})
			ADDQ(U8(8), widths)
		})
	})
}

func integrals512() {
	for _, s := range []struct {
		name   string
		steps  int // how often the stride must double to span a vector
		narrow func() scanner
	}{
		{"Unit", 4, unitScanner},
		{"Short", 3, func() scanner { return stridedScanner(true) }},
	} {
		variant("sum"+s.name, func() { integrate512(s.steps, false, false) })
		variant("sumTwice"+s.name, func() { integrate512(s.steps, true, false) })
		variant("sumPlane"+s.name, func() {
			const leastRow = 128 // with shorter rows, a load would wait for the recent stores that it straddles
			short, end := label("short"), label("end")
			CMPQ(arg("lag"), U32(leastRow))
			JL(LabelRef(short))
			integrate512(s.steps, false, true)
			JMP(LabelRef(end))
			Label(short)
			integrate(s.narrow, false, true)
			Label(end)
		})
	}
}

// scanner512 is the AVX-512 scanner. It takes the eight sums before the first
// vector, and turns two vectors of differences at a time into sums. The first
// byte of the argument table is minus the stride.
func scanner512(steps int) func(before VecVirtual) func([2]VecVirtual) [2]VecVirtual {
	lanes, back := words512(func(i int) int { return i }), z(VPSRAD, z(VPBROADCASTB, Mem{Base: arg("table")}), U8(24))
	// carried returns a permutation: for each lane of the vector that starts places
	// later, the lane of this vector whose sum it continues.
	carried := func(places int) VecVirtual {
		rest := z(VPADDD, lanes, single512.splat(uint64(places)))
		for times := 4; times >= 0; times-- {
			rest = z(VPMINUD, rest, z(VPADDD, rest, z(VPSLLD, back, U8(times))))
		}
		return z(VPADDD, rest, back)
	}
	next, nextButOne := carried(0), carried(16)
	sources, inside := make([]VecVirtual, steps), make([]OpmaskVirtual, steps)
	for j := range sources {
		sources[j] = z(VPADDD, lanes, z(VPSLLD, back, U8(j)))
		inside[j] = flags(VPCMPUD, sources[j], lanes, below)
	}
	return func(before VecVirtual) func([2]VecVirtual) [2]VecVirtual {
		last := z(VINSERTI64X4, lanes, before, U8(1))
		return func(v [2]VecVirtual) [2]VecVirtual {
			for k := range v {
				for j, source := range sources {
					VPADDD(z(VPERMD, source, v[k]), v[k], inside[j], v[k])
				}
			}
			first := z(VPADDD, v[0], z(VPERMD, next, last))
			into(last, VPADDD, z(VPADDD, v[1], z(VPERMD, next, v[0])), z(VPERMD, nextButOne, last))
			return [2]VecVirtual{first, load512(last)}
		}
	}
}

// integrate512 is the AVX-512 version of integrate, for predictors that use the
// stride.
func integrate512(steps int, twice, row bool) {
	values, scan, prefetch := arg("values"), scanner512(steps), prefetcher()
	before, earlier := load(Mem{Base: values, Disp: -32}), behind(values, arg("lag"))
	var stages []func([2]VecVirtual) [2]VecVirtual
	if twice || row {
		stages = append(stages, scan(y(VPSUBD, before, Mem{Base: earlier, Disp: -32})))
	}
	if !row {
		stages = append(stages, scan(before))
	}
	each(32, func(i GPVirtual) {
		prefetch(2)
		v := [2]VecVirtual{load512(at(values, i, 4)), load512(at(values, i, 4).Offset(64))}
		for _, stage := range stages {
			v = stage(v)
		}
		for k, sums := range v {
			if row {
				sums = z(VPADDD, sums, at(earlier, i, 4).Offset(64*k))
			}
			VMOVDQU64(sums, at(values, i, 4).Offset(64*k))
		}
	})
}

// spreaders returns a byte shuffle for each part of a run. It puts the widths
// of that part's groups into their lanes, of laneBytes each.
func spreaders(parts, laneBytes int) (shuffles []VecVirtual) {
	for part := range parts {
		shuffles = append(shuffles, bytes512(func(i int) int {
			if i%laneBytes != 0 {
				return 0x80
			}
			return (part*64 + i) * run / (64 * parts)
		}))
	}
	return shuffles
}

func maskOf(bits uint64) OpmaskVirtual {
	k := K()
	KMOVQ(constant(bits), k)
	return k
}

// pack512 joins neighbouring values by closing the gap between them: the lower
// is shifted up to meet the higher, and both are shifted back. Bits above a
// value's width are shifted out or never stored.
func pack512() {
	variant("pack", func() {
		dst, src := arg("dst"), arg("src")
		lowHalves, toWords, toLongs := bytes512(wordBytes(func(i int) int { return 4*i | (4*i+2)<<16 })), spreaders(2, 4), spreaders(4, 8)
		sixteen, thirtyTwo, none := single512.splat(16), double512.splat(32), zero512()
		narrow := func(values, widths Mem) {
			all := z(VPBROADCASTQ, widths)
			for part, spread := range toWords {
				gap := z(VPSUBD, sixteen, z(VPSHUFB, all, spread))
				v := into(load512(values.Offset(128*part)), VPERMT2W, lowHalves, values.Offset(128*part+64))
				v = z(VPSRLVD, z(VPSLLVW, v, gap), gap)
				gap = z(VPSRLQ, gap, U8(31))
				v = z(VPSRLVQ, z(VPSLLVD, v, gap), gap)
				gap = z(VPADDQ, gap, gap)
				v = z(VPSLLVQ, v, z(VPSRLDQ, gap, U8(8)))
				into(v, VPSHRDVQ, z(VPSRLDQ, v, U8(8)), gap)
				for j := range 4 {
					if j == 0 {
						VMOVDQU32(v.AsX(), Mem{Base: dst})
					} else {
						VEXTRACTI32X4(U8(j), v, Mem{Base: dst})
					}
					ADDQ(byteAt(widths.Offset(4*part+j)), dst)
				}
			}
		}
		// Here neighbours meet in the middle of their lane, and only the whole group is shifted back.
		odd, lower, higher, four := maskOf(0xaa), maskOf(0x33), maskOf(0xcc), double512.splat(4)
		places, everywhere := bytes512(func(i int) int { return i }), bytes512(func(i int) int { return i &^ 7 })
		wide := func(values, widths Mem) {
			all := z(VPBROADCASTQ, widths)
			for part, spread := range toLongs {
				gap := z(VPSUBQ, thirtyTwo, z(VPSHUFB, all, spread))
				v, twice, skip := z(VPSLLVD, load512(values.Offset(64*part)), gap), z(VPADDQ, gap, gap), z(VPSHUFB, z(VPSRLQ, gap, U8(1)), everywhere)
				VPSUBQ(gap, none, odd, gap)
				v = z(VPROLVQ, v, gap)
				swapped := z(VPSHUFD, v, U8(0x4e))
				VPSHLDVQ(twice, swapped, lower, v)
				VPSHRDVQ(twice, swapped, higher, v)
				into(v, VPSHRDVQ, z(VALIGNQ, v, v, U8(1)), z(VPANDD, z(VPADDQ, twice, twice), four))
				v = z(VPERMB, z(VPADDB, places, skip), v)
				VMOVDQU32(v.AsY(), Mem{Base: dst})
				ADDQ(byteAt(widths.Offset(2*part)), dst)
				VEXTRACTI64X4(U8(1), v, Mem{Base: dst})
				ADDQ(byteAt(widths.Offset(2*part+1)), dst)
			}
		}
		eachRun(src, 16, func(LabelRef) {}, narrow, wide)
		SUBQ(arg("dst"), dst)
		Store(dst, Return("written"))
	})
}

// unpack512 gathers the 32 bits that end with each value, and shifts them down.
func unpack512() {
	variant("unpack", func() {
		dst, src, last, widths, prefetch := arg("dst"), arg("src"), arg("last"), arg("widths"), prefetcher()
		ADDQ(src, last)
		// Multiplying a pair of widths by toEnds gives the bit at which each of their
		// 16 values ends.
		toEnds := words512(func(i int) int { return min(i+1, 8) | max(i-7, 0)<<16 })
		own, whole, one := spreaders(run/2, 4), single512.splat(32), single512.splat(1)
		var pairs [run / 2]VecVirtual
		for part := range pairs {
			pairs[part] = words512(func(int) int { return 0x8001_8000 + 2*part*0x0001_0001 })
		}
		done := loop(arg("n"), run, func(i GPVirtual, exit LabelRef) {
			CMPQ(src, last)
			JG(exit)
			prefetch(4)
			all := z(VPBROADCASTQ, at(widths, i, 1))
			for part := range pairs {
				end, width, near := z(VPMADDWD, z(VPSHUFB, all, pairs[part]), toEnds), z(VPSHUFB, all, own[part]), load512(Mem{Base: src})
				index, v := z(VPSRLD, end, U8(5)), ZMM()
				top := into(z(VPERMD, z(VPSUBD, index, one), near), VPSHRDVD, z(VPERMD, index, near), end)
				VPSRAVD_Z(z(VPSUBD, whole, width), top, flags(VPTESTMD, width, width), v)
				VMOVDQU64(v, Mem{Base: dst, Disp: 64 * part})
				ADDQ(byteAt(at(widths, i, 1).Offset(2*part)), src)
				ADDQ(byteAt(at(widths, i, 1).Offset(2*part+1)), src)
			}
			ADDQ(U32(32*run), dst)
		})
		SUBQ(arg("src"), src)
		Store(done, Return("done"))
		Store(src, Return("read"))
	})
}
