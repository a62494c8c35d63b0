package main

import (
	"fmt"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/examples/internal/selfexec"
	"github.com/skein-hpc/skein/halo"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
	"github.com/skein-hpc/skein/skeintest"
)

// The checksum of 23 × 18 × 13 cells after 20 steps, on every architecture.
const checksum = "checksum: 48b8697c08b0d1ea\n"

var arguments = []string{"-size", "23,18,13", "-steps", "20"}

func solve(t *testing.T, ranks int, p problem) string {
	t.Helper()
	var out strings.Builder
	skeintest.Run(t, []int{ranks}, func(_ *testing.T, c *skein.Comm) error { return p.run(c, &out) })
	return out.String()
}

func TestChecksumIsTheSameEverywhere(t *testing.T) {
	for _, ranks := range []int{1, 2, 3, 8} {
		for m := halo.Auto; m <= halo.Pack; m++ {
			if out := solve(t, ranks, problem{size: [3]int{23, 18, 13}, steps: 20, method: m}); !strings.Contains(out, checksum) {
				t.Errorf("%v on %d ranks printed:\n%s", m, ranks, out)
			}
		}
	}
}

// Twice the cells and four times the steps reach the same time with a quarter of the error.
func TestErrorIsOfSecondOrder(t *testing.T) {
	errorAt := func(n int) float64 {
		out := solve(t, 2, problem{size: [3]int{n, n, n}, steps: n * n / 8, method: halo.Runs})
		e, err := strconv.ParseFloat(regexp.MustCompile(`error: (\S+)`).FindStringSubmatch(out)[1], 64)
		if err != nil {
			t.Fatal(err)
		}
		return e
	}
	if coarse, fine := errorAt(16), errorAt(32); math.Abs(coarse/fine-4) > 0.3 || fine > 1e-3 {
		t.Errorf("the errors are %g and %g", coarse, fine)
	}
}

func TestMain(m *testing.M) { selfexec.Main(m, main) }

func TestProgram(t *testing.T) {
	dir := t.TempDir()
	program, picture := selfexec.Path(t), filepath.Join(dir, "heat.png")

	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		for ranks := 2; ranks <= 3; ranks++ {
			if out := m.Run(t, testenv.Job{Ranks: ranks}, program, append(arguments, "-method", []string{2: "auto", 3: "shift"}[ranks])...).OK(t).Stdout; strings.Count(out, checksum) != 1 {
				t.Errorf("%d ranks printed:\n%s", ranks, out)
			}
		}
	})

	t.Run("PNG", func(t *testing.T) {
		testenv.Run(t, testenv.Job{}, program, "-size", "40,20,8", "-steps", "5", "-png", picture).OK(t)
		file, err := os.Open(picture)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		img, err := png.Decode(file)
		if err != nil {
			t.Fatal(err)
		}
		// Cells are 12 pixels wide, and the spot is at cell 12,12. Five steps have barely warmed the far side.
		if got := fmt.Sprint(img.Bounds().Max, img.At(150, 90), img.At(385, 90)); got != "(480,240) {255 255 255 255} {6 0 0 255}" {
			t.Errorf("the size, the spot and the far side are %s", got)
		}
	})

	for want, args := range map[string][]string{
		"three numbers":        {"-size", "8,8"},
		"positive whole":       {"-size", "8,0,8"},
		"-steps is -1":         {"-steps", "-1"},
		"is not one of auto":   {"-method", "fast"},
		"or more would work":   {"-size", "1,1,1"},
		"GiB, and the machine": {"-size", "100000,100000,100000"},
	} {
		if r := testenv.Run(t, testenv.Job{Env: []string{"SKEIN_RANKS=2"}}, program, args...); r.Status == 0 || !strings.Contains(r.Stderr, want) {
			t.Errorf("%v gave status %d and %q", args, r.Status, r.Stderr)
		}
	}
}
