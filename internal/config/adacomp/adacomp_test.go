package adacomp

import (
	"strings"
	"testing"

	"github.com/skein-hpc/skein/codec"
)

func TestTiers(t *testing.T) {
	for mode, want := range []string{
		"RAW RAW RAW RAW RAW RAW",
		"LOSSLESS LOSSLESS LOSSLESS LOSSLESS LOSSLESS LOSSLESS",
		"LOSSY LOSSY LOSSY LOSSY LOSSY LOSSY",
		"RAW LOSSLESS LOSSLESS LOSSY LOSSY LOSSY",
		"RAW LOSSLESS LOSSLESS LOSSY LOSSY PIPELINED_LOSSY",
	} {
		r := Default()
		r.Mode = mode
		for _, c := range []struct {
			Call
			want string
		}{
			{Call{Floats: true, Allreduce: true}, want},
			{Call{Floats: true}, strings.ReplaceAll(want, "PIPELINED_", "")},
			{Call{}, strings.NewReplacer("PIPELINED_", "", "LOSSY", "LOSSLESS").Replace(want)},
		} {
			var tiers []string
			for _, count := range []int{2047, 2048, 32767, 32768, 65535, 65536} {
				c.Bytes = floatBytes * count
				tiers = append(tiers, r.Treat(c.Call).tier())
			}
			if got := strings.Join(tiers, " "); got != c.want {
				t.Errorf("mode %d, %+v: got %s, want %s", mode, c.Call, got, c.want)
			}
		}
	}
}

func TestOnlyTheLossyTierHasABoundAndOnlyTheLosslessALevel(t *testing.T) {
	r := Default()
	r.Mode, r.ZstdLevel = ModePipelined, 2
	for call, want := range map[Call]Treatment{
		{Bytes: 1 << 20, Floats: true, Allreduce: true}: {Compressed: true, Lossy: true, Level: codec.Fast, Bound: codec.Abs(1e-4), Pieces: 4},
		{Bytes: 1 << 14, Floats: true}:                  {Compressed: true, Level: codec.Dense},
		{Bytes: 1 << 20}:                                {Compressed: true, Level: codec.Dense},
	} {
		if got := r.Treat(call); got != want {
			t.Errorf("%+v: got %+v, want %+v", call, got, want)
		}
	}
}

func TestLine(t *testing.T) {
	for want, line := range map[string]Line{
		"ADACOMP,ALLREDUCE,PIPELINED_LOSSY,1048576,10412.3,3.18,99.995001": {
			Call: "allreduce", Treatment: Treatment{Compressed: true, Lossy: true, Pieces: 4}, Count: 1 << 20,
			Time: 10412300, Raw: 318, Wire: 100, MaxError: 4.999e-5,
		},
		"ADACOMP,BCAST,RAW,7,2.0,1.00,100.000000": {Call: "bcast", Count: 7, Time: 2000},
	} {
		if got := line.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
