package neon

import (
	. "github.com/skein-hpc/skein/internal/coding/kernel/gen/arm64" //nolint:staticcheck // Instructions read as in assembly.
)

const (
	run       = 8 // groups that are tested for their width together
	maxPlanes = 5
	everyByte = 0x0101010101010101
)

// eachRun emits a loop over runs of groups. If no group of a run is wider than
// 16, narrow takes each of them, and otherwise wide does. The loop advances
// values and bytes. eachRun returns the number of groups done.
func eachRun(values, bytes R, before func(exit Text), narrow, wide func(group Mem, width R)) R {
	widths, slack := cursorOf("widths", B16), Constant((0x7f-16)*everyByte)
	return until(run, func(exit Text) {
		before(exit)
		all := Get(widths.At(0), 8)
		groups := func(take func(Mem, R)) func() {
			return func() {
				for j := range run {
					width := Field(all, 8*j, 8)
					take(values.At(32*j), width)
					Advance(bytes, width)
				}
			}
		}
		If(Scalar("AND", Text("$0x8080808080808080"), Scalar("ADD", slack, all)), "EQ", Imm(0), groups(narrow), groups(wide))
		Advance(values, Imm(32*run))
	}, widths)
}

// rows returns a function that loads half of a vector from the entry for width
// in one of the AVX2 tables, whose entries are 256 bytes.
func rows(table, width R) func(row, half int) V {
	entry := Scalar("ADD", width.Shifted(8), table)
	return func(row, half int) V { return Load(entry.At(32*row + 16*half)) }
}

// halfOf is where the first or the last four values of a group start.
func halfOf(bytes, width R, half int) Mem {
	if half == 0 {
		return bytes.At(0)
	}
	return Scalar("ADD", width.Shifted(-1), bytes).At(0)
}

// narrowShifts points to a table of the shift counts that join neighbouring
// values in three steps, for each width up to 16. A step shifts the lower value
// up to meet the higher, and then both back.
func narrowShifts() R {
	return Table(17*128, func(i int) int {
		width, row, place := i/128, i/16%8, i%16
		step := min(row/2, 2)
		switch gap := (16 - width) << step; {
		case row == 6:
			return 4 * width
		case row%2 == 1:
			return -gap
		case place%(4<<step) == 0:
			return gap
		default:
			return 0
		}
	})
}

func pack() {
	kernel("pack", 0, func() {
		dst, table, shifts, none := Arg("dst"), Arg("table"), narrowShifts(), zero()
		narrow := func(group Mem, width R) {
			entry := Scalar("ADD", width.Shifted(7), shifts)
			shift := func(l Lanes, v V, row int) V { return l.Do(USHL, v, Load(entry.At(16*row))) }
			v := H8.Do(UZP1, Load(group), Load(group.Plus(16)))
			v = shift(D2, shift(D2, shift(S4, shift(S4, shift(H8, v, 0), 1), 2), 3), 4)
			Store(D2.Do(ORR, shift(D2, v, 5), shift(D2, Middle(v, none), 6)), dst.At(0))
		}
		wide := func(group Mem, width R) {
			row := rows(table, width)
			keep, toPair := row(0, 0), row(1, 0)
			var fours [2]V
			for half := range fours {
				v := Load(group.Plus(16 * half))
				pairs := D2.Do(ORR, D2.Do(AND, v, keep), D2.Do(USHL, D2.Do(AND, D2.Right(v, 32), keep), toPair))
				low, high := D2.Do(USHL, pairs, row(2, half)), D2.Do(USHL, pairs, row(4, half))
				fours[half] = D2.Do(ORR, D2.Do(ZIP1, low, high), D2.Do(ZIP2, low, high))
			}
			Store(fours[0], dst.At(0))
			Store(D2.Do(ORR, fours[1], Shuffle(fours[0], row(5, 0))), halfOf(dst, width, 1))
		}
		eachRun(Arg("src"), dst, func(Text) {}, narrow, wide)
		Return("written", Scalar("SUB", Arg("dst"), dst))
	})
}

func unpack() {
	kernel("unpack", 0, func() {
		src, table := Arg("src"), Arg("table")
		last := Scalar("ADD", Arg("last"), src)
		narrow := func(group Mem, width R) {
			row, bytes := rows(table, width), Load(src.At(0))
			down := S4.Do(NEG, row(4, 0))
			for half := range 2 {
				Store(S4.Do(SSHL, S4.Do(USHL, Shuffle(bytes, row(5, half)), row(1, half)), down), group.Plus(16*half))
			}
		}
		wide := func(group Mem, width R) {
			row := rows(table, width)
			down := S4.Do(NEG, row(4, 0))
			for half := range 2 {
				bytes := Load(halfOf(src, width, half))
				top := S4.Do(USHL, Shuffle(bytes, row(0, half)), row(1, half))
				fifth := S4.Do(USHL, Shuffle(bytes, row(2, half)), S4.Do(NEG, row(3, half)))
				Store(S4.Do(SSHL, S4.Do(ORR, top, fifth), down), group.Plus(16*half))
			}
		}
		Return("done", eachRun(Arg("dst"), src, func(exit Text) { JumpIf(src, "GT", last, exit) }, narrow, wide))
		Return("read", Scalar("SUB", Arg("src"), src))
	})
}

// lowBits has the lowest count bits of every byte set.
func lowBits(count R) V { return B16.Splat(Scalar("SUB", Imm(1), Scalar("LSL", count, Constant(1)))) }

func packWidths() {
	kernel("packWidths", 0, func() {
		dst, widths, bit := Arg("dst"), cursorOf("widths", B16), eachBit()
		var reach, planeBit [maxPlanes]V
		for j := range reach {
			reach[j], planeBit[j] = splat(B16, 2<<j-1), splat(B16, 1<<j)
		}
		until(32, func(Text) {
			short := [2]V{widths.load(0), widths.load(1)}
			top := B16.Spread(B16.Across(UMAXV, B16.Do(UMAX, short[0], short[1])))
			short = [2]V{B16.Do(SUB, top, short[0]), B16.Do(SUB, top, short[1])}
			planes, most := Constant(0), Constant(0)
			for j, r := range reach {
				saved := Scalar("SUB", Imm(4*(j+1)), reduce(B16, UADDLV, B16.Do(ADD, B16.Do(UMIN, short[0], r), B16.Do(UMIN, short[1], r))))
				Emit("CMP", most, saved)
				Emit("CSEL", Text("GT"), saved, most, most)
				Emit("CSEL", Text("GT"), Constant(uint64(j+1)), planes, planes)
			}
			limit := lowBits(planes)
			for half, s := range short {
				short[half] = B16.Do(UMIN, s, limit)
				Store(B16.Do(SUB, top, short[half]), widths.vector(half))
			}
			Put(Scalar("ADD", B16.Lane(top, 0), Scalar("ADD", planes.Shifted(5), planes)), dst.At(0), 1)
			bits := func(j int) V { return B16.Do(AND, B16.Do(CMTST, short[j%2], planeBit[j/2]), bit) }
			Store(pairwise(B16, ADDP, 8, bits), dst.At(1))
			fifth := B16.Do(ADDP, bits(8), bits(9))
			fifth = B16.Do(ADDP, fifth, fifth)
			StoreLow(B16.Do(ADDP, fifth, fifth), dst.At(17), 4)
			Advance(dst, Scalar("ADD", planes.Shifted(2), Constant(1)))
		}, widths)
		Return("written", Scalar("SUB", Arg("dst"), dst))
	})
}

func unpackWidths() {
	kernel("unpackWidths", 0, func() {
		widths, src, bit, kinds := cursorOf("widths", B16), Arg("src"), eachBit(), Constant(33)
		last := Scalar("ADD", Arg("last"), src)
		var spread [8]V
		for j := range spread {
			spread[j] = byLane(B16, func(lane int) int { return 2*j + lane/8 })
		}
		Return("done", until(32, func(exit Text) {
			JumpIf(src, "GT", last, exit)
			header := Get(src.At(0), 1)
			JumpIf(header, "GE", Imm(33*(maxPlanes+1)), exit)
			planes, bytes := Scalar("UDIVW", kinds, header), [2]V{Load(src.At(1)), LoadLow(src.At(17), 4)}
			top, limit := B16.Splat(Scalar("SUB", Scalar("MUL", kinds, planes), header)), lowBits(planes)
			for half := range 2 {
				short := B16.Do(EOR, bit, bit)
				for j := maxPlanes - 1; j >= 0; j-- {
					short = B16.Do(SUB, B16.Do(ADD, short, short), B16.Do(CMTST, Shuffle(bytes[j/4], spread[j%4*2+half]), bit))
				}
				Store(B16.Do(UQSUB, top, B16.Do(AND, short, limit)), widths.vector(half))
			}
			Advance(src, Scalar("ADD", planes.Shifted(2), Constant(1)))
		}, widths))
		Return("read", Scalar("SUB", Arg("src"), src))
	})
}
