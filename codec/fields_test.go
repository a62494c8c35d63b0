package codec

import (
	"math"
	"testing"

	"github.com/skein-hpc/skein/internal/data/datafile"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func readData(t *testing.T, name string, maxBytes int) datafile.Array {
	t.Helper()
	a, err := datafile.Read(testenv.Data(t, name), maxBytes)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func ratioOf[T Float](t *testing.T, src []T, b Bound, l Level) float64 {
	t.Helper()
	_, ratio := roundTrip(t, src, b, l)
	return ratio
}

func TestRatiosOnTheTenFields(t *testing.T) {
	fields := []struct {
		name       string
		width, sz3 float64 // the range without fill values, and SZ3's ratio at 1e-4 of it
	}{
		{"navy_uwind.f32", 44.09, 4.13}, {"ocean_temp.f32", 33.66, 5.70}, {"atm_temp.f32", 122.4, 4.85}, {"sea_ice.f32", 1, 6.05},
		{"vorticity.f32", 4.324e-4, 4.01}, {"turb_wmag.f32", 265.2, 3.55}, {"nn_weights.f32", 54.55, 4.69},
		{"femm_bfield.f64", 0.01439, 9.06}, {"md_pos.f64", 33.59, 4.45}, {"md_vel.f64", 8.748, 5.31},
	}
	targets := []struct {
		level             Level
		bound, least, sum float64
	}{{Fast, 1e-4, 5.8, 0}, {Dense, 1e-4, 6.3, 0}, {Fast, 0, 1.5, 0}, {Dense, 0, 1.6, 0}, {Fastest, 1e-4, 4.4, 0}, {Fastest, 0, 1.35, 0}}
	maxBytes := 0
	if testing.Short() {
		maxBytes = 1 << 17 // enough to check the bounds, but the ratios are those of whole fields
	}
	for _, f := range fields {
		a := readData(t, "fields/"+f.name, maxBytes)
		for i, target := range targets {
			var ratio float64
			if b := Abs(target.bound * f.width); a.Float32 != nil {
				ratio = ratioOf(t, a.Float32, b, target.level)
			} else {
				ratio = ratioOf(t, a.Float64, b, target.level)
			}
			if maxBytes == 0 && target.level == Dense && target.bound > 0 && ratio < f.sz3 {
				t.Errorf("%s: the ratio is %.2f, below SZ3's %v", f.name, ratio, f.sz3)
			}
			targets[i].sum += math.Log(ratio)
		}
	}
	for _, target := range targets {
		if mean := math.Exp(target.sum / float64(len(fields))); maxBytes == 0 && mean < target.least {
			t.Errorf("%v at %v: the mean ratio is %.3f, want %v", target.level, target.bound, mean, target.least)
		}
	}
}

func TestFillValuesDoNotWidenARelativeBound(t *testing.T) {
	src := readData(t, "fields/ocean_temp.f32", 0).Float32
	got, ratio := roundTrip(t, src, Rel(1e-4), Fast)
	for i := range src {
		if math.Abs(float64(got[i]-src[i])) > 0.0034 || ratio < 6 {
			t.Fatalf("%v became %v, at a ratio of %.2f", src[i], got[i], ratio)
		}
	}
}

func TestPayloadsOfRealPrograms(t *testing.T) {
	for name, least := range map[string]float64{"qe-alltoall": 2, "qe-allreduce": 2, "cp2k-sendrecv": 9, "lammps-send": 4} {
		src := readData(t, "payloads/"+name+".f64", 0).Float64
		wantRatio(t, src, Pointwise(1e-8), least, Fast, Dense)
		wantRatio(t, src, Pointwise(1e-8), 0.7*least, Fastest)
		for _, b := range someBounds {
			checkEverything(t, src[:10000], b) // including that the integers of LAMMPS, which read as subnormals, keep their bits
		}
	}
}
