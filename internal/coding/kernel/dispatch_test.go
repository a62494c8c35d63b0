package kernel

import (
	"os"
	"regexp"
	"runtime"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func TestTheQuickestSetRuns(t *testing.T) {
	all := tables()
	if t.Log("running", Name()); Name() != all[len(all)-1].name {
		t.Errorf("%s runs, not %s", Name(), all[len(all)-1].name)
	}
}

func TestGODEBUGTurnsSetsOff(t *testing.T) {
	for feature, names := range map[string]string{"avx512f": "AVX2|pure Go", "avx2": "pure Go"} {
		if runtime.GOARCH == "arm64" {
			names = Name()
		}
		job := testenv.Job{Env: []string{"GODEBUG=cpu." + feature + "=off"}}
		out := testenv.Run(t, job, os.Args[0], "-test.v", "-test.run", "TheQuickestSet").OK(t).Stdout
		if !regexp.MustCompile("running (" + names + ")\n").MatchString(out) {
			t.Errorf("without %s, want %s:\n%s", feature, names, out)
		}
	}
}

// avo uses AVX-512's registers when it runs out of others, and the other tests
// would not notice on a processor that has them.
func TestAVX2KernelsKeepToTheirRegisters(t *testing.T) {
	text, err := os.ReadFile("avx2_amd64.s")
	if err != nil {
		t.Fatal(err)
	}
	if bad := regexp.MustCompile(`.*\b([XY](1[6-9]|[23]\d)|[ZK]\d+)\b.*`).Find(text); bad != nil {
		t.Errorf("AVX2 has no %s", bad)
	}
}

func TestArraysStayOnTheCallersStack(t *testing.T) {
	defer func(best table) { active = best }(active)
	for _, active = range tables() {
		var sum float64
		allocations := testing.AllocsPerRun(10, func() {
			var a, b [128]float64
			var r Range[float64]
			a[0], b[0] = 1, 2
			Add(a[:], a[:], b[:])
			r.Add(a[:])
			Blend(As[uint64](b[:]), [][]uint64{As[uint64](a[:])}, As[uint64](a[:1]))
			sum = Dot(a[:], b[:])
		})
		if allocations != 0 || sum != 27 {
			t.Errorf("%s made %v allocations and the sum %v, want none and 27", Name(), allocations, sum)
		}
	}
}
