package kernel

import (
	"slices"
	"testing"

	"github.com/skein-hpc/skein/internal/memory"
)

func TestRestoreUndoesPredict(t *testing.T) {
	twins(t, func(tr *trial) {
		s := Shape{1 + tr.IntN(MaxStride), MinRow + tr.IntN(1+4*tr.n)}
		from, blocks := s.Row+MaxStride+1, 1+tr.IntN(3)
		to := from + blocks*Block
		values, best := integers(tr, to), guarded[Predictor](tr, blocks)
		s.Choose(best, values, from, to)
		record(tr, best...)
		for p := range Predictors {
			work := guarded[int32](tr, to)
			copy(work[:from], values)
			widths, want := guarded[uint8](tr, blocks*BlockGroups), make([]uint8, blocks*BlockGroups)
			s.Predict(work, widths, values, from, to, p, memory.Bytes(best))
			if Widths(want, work[from:]); !slices.Equal(widths, want) {
				tr.Errorf("%+v, predictor %d: the widths are %v, want %v", s, p, widths, want)
			}
			record(tr, work...)
			if s.Restore(work, from, to, p, widths); !slices.Equal(work, values) {
				tr.Errorf("%+v, predictor %d: the values differ", s, p)
			}
		}
	})
}

func TestChooseFindsThePredictorThatFits(t *testing.T) {
	twins(t, func(tr *trial) {
		s := Shape{1 + tr.IntN(MaxStride), 40 + tr.n%30}
		from := s.Row + MaxStride + 1
		for want := range Predictors {
			values := guarded[int32](tr, from+8*Block)
			for i := range values[from:] {
				values[from+i] = tr.Int32N(2001) - 1000
			}
			s.Restore(values, from, len(values), want, nil)
			var got [1]Predictor
			if s.Choose(got[:], values, len(values)-Block, len(values)); got[0] != want {
				tr.Errorf("%+v: chose %d for the sums of predictor %d", s, got[0], want)
			}
		}
	})
}

func TestLagCostsAndWeigh(t *testing.T) {
	twins(t, func(tr *trial) {
		const reach = 50
		values, costs, sums := integers(tr, reach+tr.n), guarded[uint32](tr, tr.n), guarded[int32](tr, tr.n)
		probes := []Probe{{3, 7}, {reach, tr.Int32()}}
		taps := []Tap{{reach, -3}, {0, tr.Int32()}}
		LagCosts(costs, values, 3, probes, 1<<20)
		Weigh(sums, values, reach, taps, 5)
		for j := range tr.n {
			if want := 5 - 3*values[j] + taps[1].Weight*values[reach+j]; sums[j] != want {
				tr.Errorf("sum %d is %d, want %d", j, sums[j], want)
			}
		}
		record(tr, costs...)
	})
}

func TestStrideCosts(t *testing.T) {
	twins(t, func(tr *trial) {
		values := integers(tr, MaxStride+1+tr.n)
		last := int32(len(values) - 1)
		costs := StrideCosts(values, []int32{MaxStride, last})
		if want := Length(values[MaxStride]-values[0]) + Length(values[last]-values[last-MaxStride]); int(costs[MaxStride]) != want {
			tr.Errorf("the longest stride costs %d, want %d", costs[MaxStride], want)
		}
		record(tr, costs[:]...)
	})
}

func TestPacking(t *testing.T) {
	twins(t, func(tr *trial) {
		groups := (1 + tr.n%5) * BlockGroups
		src, widths := integers(tr, groups*Group), guarded[uint8](tr, groups)
		Widths(widths, src)
		record(tr, widths...)
		header := AppendWidths(guarded[byte](tr, groups/BlockGroups*maxRecord)[:0], widths)
		body := Pack(guarded[byte](tr, groups*MaxWidth+reach)[:0], src, widths, header)
		record(tr, slices.Concat(header, body)...)

		exactly := func(b []byte) []byte { return append(guarded[byte](tr, len(b))[:0], b...) }
		gotWidths, got := guarded[uint8](tr, groups), guarded[int32](tr, len(src))
		if read, ok := ReadWidths(gotWidths, exactly(header)); !ok || read != len(header) || !slices.Equal(gotWidths, widths) {
			tr.Errorf("ReadWidths = %d, %v, with %v for %v", read, ok, gotWidths, widths)
		}
		if read, ok := Unpack(got, exactly(body), widths, header); !ok || read != len(body) || !slices.Equal(got, src) {
			tr.Errorf("Unpack = %d, %v, or the values differ", read, ok)
		}
		if _, ok := ReadWidths(gotWidths, exactly(header[:tr.IntN(len(header))])); ok {
			tr.Error("ReadWidths took a truncated input")
		}
		if len(body) == 0 {
			return
		}
		if _, ok := Unpack(got, exactly(body[:tr.IntN(len(body))]), widths, nil); ok {
			tr.Error("Unpack took a truncated input")
		}
	})
}

func TestReadWidthsOnNoise(t *testing.T) {
	twins(t, func(tr *trial) {
		src, widths := memory.Bytes(integers(tr, tr.n)), guarded[uint8](tr, 2*BlockGroups)
		read, ok := ReadWidths(widths, src)
		if record(tr, read); !ok {
			return
		}
		if slices.Max(widths) > MaxWidth {
			tr.Errorf("widths %v", widths)
		}
		record(tr, widths...)
	})
}

func TestBands(t *testing.T) {
	twins(t, func(tr *trial) {
		values, classes, sums := integers(tr, tr.n*Band), guarded[uint8](tr, tr.n), guarded[uint32](tr, tr.n)
		BandSums(sums, values)
		widths := make([]uint8, 2*tr.n)
		Widths(widths, values)
		lows := guarded[int32](tr, len(values))
		copy(lows, values)
		for b := range classes {
			low := max(widths[2*b], widths[2*b+1], 5) - 5
			if classes[b] = uint8(tr.IntN(3)); classes[b] == Large {
				classes[b] += low
				for i := b * Band; i < (b+1)*Band; i++ {
					lows[i] = lows[i] << (32 - low) >> (32 - low)
				}
			}
		}
		symbols := guarded[uint8](tr, len(values))
		SplitBands(symbols, values, classes)
		if MergeBands(lows, symbols, classes); !slices.Equal(lows, values) {
			tr.Error("MergeBands does not undo SplitBands")
		}
		SubtractScaled(lows[:tr.n], values, 10)
		record(tr, sums...)
		record(tr, symbols...)
		record(tr, lows...)
	})
}
