package halo

import (
	"bytes"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func checkFiles(r *rand.Rand, cfg Config, l *Layout) error {
	c := l.comm
	var name [256]byte
	if c.Rank() == 0 {
		dir := ranktest.Must(os.MkdirTemp("", "halo"))
		defer os.RemoveAll(dir)
		copy(name[:], filepath.Join(dir, "a.npy"))
	}
	ranktest.Check(skein.Bcast(c, name[:], 0))
	path, fields := string(bytes.TrimRight(name[:], "\x00")), 1+r.IntN(2)
	src, dst := numberedArray[float32](l, fields, 7), numberedArray[float32](recut(r, cfg, c), fields, 0)
	return errors.Join(src.Save(path), dst.Load(path), checkNumbered(dst, 7), src.Close(), dst.Close())
}

// shortRows saves an array whose axis 0 is split, which Save first moves to whole planes.
func shortRows(c *skein.Comm) error {
	l := ranktest.Must(NewLayout(c, Config{Size: []int{10, 300, 2}, Depth: []int{1}, Ranks: []int{c.Size(), 1, 1}}))
	ranktest.Equal(ranktest.Must(NewHeapArray[float32](l, 2)).hasShortRows(), c.Size() > 1)
	return checkFiles(rand.New(rand.NewPCG(1, 2)), Config{Size: l.size[:3], Depth: []int{1, 1, 1}}, l)
}

func layoutOf(c *skein.Comm, size ...int) *Layout {
	return ranktest.Must(NewLayout(c, Config{Size: size, Depth: []int{1}}))
}

const numpyScript = `
import numpy as np
for name, dtype, shape in [("cube", "<f8", (3, 4, 5)), ("line", "<f4", (300001,)), ("plane", "<f4", (900, 500))]:
    a = np.load(name + ".npy")
    assert a.dtype == dtype and a.shape == shape and (a.ravel() == np.arange(a.size)).all(), name
cube = np.load("cube.npy")
assert np.array_equal(np.load("fields.npy"), [cube, cube + 1])
assert np.load("waves.npy").dtype == "<c8" and (np.load("waves.npy") == cube * (1 + 2j)).all()
assert np.load("labels.npy").dtype == "u1" and (np.load("labels.npy") == cube).all()
np.save("bytes.npy", cube.astype("u1") + 1)
np.save("little.npy", cube + 7)
np.save("big.npy", (cube + 7).astype(">f8"))
np.save("fortran.npy", np.asfortranarray(cube))
np.save("single.npy", cube.astype("f4"))
np.save("complex.npy", cube.astype("c16"))
np.save("integer.npy", cube.astype("i8"))
np.save("turned.npy", cube.reshape(5, 4, 3))
`

func TestNumPy(t *testing.T) {
	dir, python := t.TempDir(), testenv.Tool(t, "/usr/bin/python3")
	if testenv.Run(t, testenv.Job{}, python, "-c", "import numpy").Status != 0 {
		testenv.Missing(t, "numpy in %s", python)
	}
	in := func(name string) string { return filepath.Join(dir, name) }
	runLocal(t, 2, func(c *skein.Comm) error {
		cube, fields := numberedArray[float64](layoutOf(c, 5, 4, 3), 1, 0), numberedArray[float64](layoutOf(c, 5, 4, 3), 2, 0)
		// These two take several stretches on each rank.
		line, plane := numberedArray[float32](layoutOf(c, 300001), 1, 0), numberedArray[float32](layoutOf(c, 500, 900), 1, 0)
		waves, labels := ranktest.Must(NewHeapArray[complex64](cube.layout, 1)), ranktest.Must(NewHeapArray[uint8](cube.layout, 1))
		for p, v := range cube.Cells(0, cube.layout.Owned()) {
			waves.Set(0, p, complex(float32(*v), float32(2**v)))
			labels.Set(0, p, uint8(*v))
		}
		ranktest.Check(errors.Join(waves.Save(in("waves.npy")), labels.Save(in("labels.npy"))))
		return errors.Join(cube.Save(in("cube.npy")), fields.Save(in("fields.npy")), line.Save(in("line.npy")), plane.Save(in("plane.npy")),
			cube.Close(), fields.Close(), line.Close(), plane.Close())
	})
	testenv.Run(t, testenv.Job{Dir: dir}, python, "-c", numpyScript).OK(t)

	good := ranktest.Must(os.ReadFile(in("cube.npy")))
	for name, data := range map[string][]byte{"short": good[:len(good)-1], "long": append(good, 0), "header": good[:20], "empty": nil} {
		ranktest.Check(os.WriteFile(in(name), data, 0o666))
	}
	runLocal(t, 3, func(c *skein.Comm) error {
		for _, name := range []string{"little.npy", "big.npy"} {
			a := numberedArray[float64](layoutOf(c, 5, 4, 3), 1, 0)
			ranktest.Check(errors.Join(a.Load(in(name)), checkNumbered(a, 7), a.Close()))
		}
		labels := ranktest.Must(NewHeapArray[uint8](layoutOf(c, 5, 4, 3), 1))
		ranktest.Check(labels.Load(in("bytes.npy")))
		for p, v := range labels.Cells(0, labels.layout.Owned()) {
			ranktest.Equal(int(*v), 1+p.dot(Point{1, 5, 20}))
		}
		a := numberedArray[float64](layoutOf(c, 5, 4, 3), 1, 3)
		refusals := map[string]string{
			"fortran.npy": "Fortran order",
			"single.npy":  "holds float32, and the array float64",
			"complex.npy": "holds complex128",
			"integer.npy": "holds int64, and the array float64",
			"turned.npy":  "shape is (5, 4, 3), and the array's is (3, 4, 5)",
			"fields.npy":  "shape is (2, 3, 4, 5)",
			"short":       "needs 480 bytes of values, but it has 479",
			"long":        "but it has 481",
			"header":      "truncated inside its NumPy header",
			"empty":       "not a NumPy",
			"absent":      "no such file",
			".":           "not a regular file",
		}
		for _, name := range slices.Sorted(maps.Keys(refusals)) {
			ranktest.Refused(a.Load(in(name)), "halo: Load: "+in(name), refusals[name])
		}
		ranktest.Refused(a.Load(""), "name is empty")
		ranktest.Refused(a.Load(in("abc"[c.Rank():])), "differs from rank 0's")
		return errors.Join(checkNumbered(a, 3), a.Close())
	})
}

func TestFailedSaveLeavesTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "a.npy"), filepath.Join(dir, "link")
	ranktest.Check(errors.Join(os.WriteFile(path, []byte("old"), 0o640), os.Symlink("a.npy", link)))
	mode := ranktest.Must(os.Stat(path)).Mode()
	save := func(path string, check func(error)) {
		runLocal(t, 2, func(c *skein.Comm) error {
			// The heap, because the limit below is on shared-memory files too.
			a := ranktest.Must(NewHeapArray[float64](layoutOf(c, 1<<18), 1))
			check(a.Save(path))
			return a.Close()
		})
		ranktest.Equal(len(ranktest.Must(os.ReadDir(dir))), 2)
	}

	// Only the second rank's half of the file is over the limit.
	var limit syscall.Rlimit
	ranktest.Check(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	t.Run("too large", func(*testing.T) {
		ranktest.Check(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 3 << 19, Max: limit.Max}))
		defer func() { ranktest.Check(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)) }()
		save(link, func(err error) { ranktest.Refused(err, "halo: Save: ", "rank 1", "file too large") })
	})
	save(dir, func(err error) { ranktest.Refused(err, "not a regular file") })
	save(filepath.Join(dir, "absent", "a.npy"), func(err error) { ranktest.Refused(err, "no such file") })
	ranktest.Equal(string(ranktest.Must(os.ReadFile(path))), "old")

	save(link, ranktest.Check)
	info := ranktest.Must(os.Stat(path))
	ranktest.Equal(info.Size(), 128+8<<18)
	ranktest.Equal(info.Mode(), mode)
}
