package install

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
)

func writeLibrary(dir string) error {
	return os.WriteFile(filepath.Join(dir, Library), nil, 0o644)
}

func TestOneOfManyBuilds(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "cache", "key")
	var builds atomic.Int32
	var wg sync.WaitGroup
	for range 32 {
		wg.Go(func() {
			err := fillOnce(dir, func(scratch string) error {
				builds.Add(1)
				return writeLibrary(scratch)
			})
			if err != nil || !exists(filepath.Join(dir, Library)) {
				t.Errorf("no library; the error is %v", err)
			}
		})
	}
	wg.Wait()
	if builds.Load() != 1 {
		t.Errorf("%d builds", builds.Load())
	}
}

func TestFailedBuildLeavesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "key")
	failure := errors.New("no compiler")
	err := fillOnce(dir, func(scratch string) error { return errors.Join(writeLibrary(scratch), failure) })
	if left, _ := filepath.Glob(filepath.Dir(dir) + "/*"); !errors.Is(err, failure) || len(left) != 1 || left[0] != dir+".lock" {
		t.Errorf("the error is %v, and it left %v", err, left)
	}
}

func TestLosingARaceWithoutLocks(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "key")
	err := fillOnce(dir, func(scratch string) error {
		return errors.Join(os.Mkdir(dir, 0o777), writeLibrary(dir), writeLibrary(scratch))
	})
	if err != nil {
		t.Error(err)
	}
}

func TestPreloadEnv(t *testing.T) {
	for _, c := range []struct {
		dir, before string
		want        map[string]string
	}{
		{"/lib", "", map[string]string{"LD_PRELOAD": "/lib/libskein.so"}},
		{"/lib", "/old/libskein.so /p/a.so:b.so", map[string]string{"LD_PRELOAD": "/p/a.so:b.so:/lib/libskein.so"}},
		{"/lib", "libadacomp.so", map[string]string{"LD_PRELOAD": "/lib/libadacomp.so"}},
		{"/my lib", "a.so", map[string]string{"LD_PRELOAD": "a.so:libskein.so", "LD_LIBRARY_PATH": "/my lib"}},
		{"/a:b", "", nil},
	} {
		got, err := PreloadEnv(c.dir, func(name string) string { return map[string]string{"LD_PRELOAD": c.before}[name] })
		if !maps.Equal(got, c.want) || (err != nil) != (c.want == nil) {
			t.Errorf("%s after %q: got %v, %v; want %v", c.dir, c.before, got, err, c.want)
		}
	}
}

func TestSourceIsTheCheckout(t *testing.T) {
	dir, err := sourceDir(t.Context())
	if err != nil || !exists(filepath.Join(dir, "go.mod")) {
		t.Errorf("got %q, %v", dir, err)
	}
}
