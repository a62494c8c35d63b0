package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"syscall"
)

const buildScript = "preload/build.sh"

// Build compiles the library into dir from the source of the running command,
// and says so in log. Of many processes that call it at once, one builds and
// the others wait.
func Build(ctx context.Context, dir string, log io.Writer) error {
	err := fillOnce(dir, func(scratch string) error {
		fmt.Fprintf(log, "skein: building %s, once, in %s\n", Library, dir)
		return compile(ctx, scratch)
	})
	if err != nil {
		return fmt.Errorf("building %s: %w", Library, err)
	}
	return nil
}

// fillOnce does nothing if dir holds the library. Otherwise it has fill write a
// scratch directory, and renames that to dir, so that dir appears whole.
func fillOnce(dir string, fill func(scratch string) error) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
		return err
	}
	lock, err := os.Create(dir + ".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	// The lock only saves work. On a cluster file system that has none, every
	// process builds, and the first rename wins.
	_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX)
	library := filepath.Join(dir, Library)
	if exists(library) {
		return nil
	}
	scratch, err := os.MkdirTemp(filepath.Dir(dir), "building")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := fill(scratch); err != nil {
		return err
	}
	// Unlike os.Rename, this replaces a directory that a cache cleaner has emptied.
	if err := syscall.Rename(scratch, dir); err != nil && !exists(library) {
		return fmt.Errorf("%s is in the way; remove it: %w", dir, err)
	}
	return nil
}

func compile(ctx context.Context, out string) error {
	if _, err := exec.LookPath("go"); err != nil {
		return errors.New(`Go is not on the PATH; run "skein doctor" once on a host that has it and shares this cache, or use the archive from "make dist"`) //nolint:staticcheck // Go is a name
	}
	source, err := sourceDir(ctx)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "sh", buildScript, out)
	cmd.Dir = source
	cmd.Env = append(os.Environ(), "GOWORK=off")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s, which needs a C compiler: %w\n%s", filepath.Join(source, buildScript), err, output)
	}
	return nil
}

// sourceDir returns the tree that the command was compiled from. If that has
// gone, it downloads the same version of the module.
func sourceDir(ctx context.Context) (string, error) {
	_, file, _, _ := runtime.Caller(0)
	root := filepath.Join(file, "../../../../..")
	if filepath.IsAbs(root) && exists(filepath.Join(root, buildScript)) {
		return root, nil
	}
	gone := fmt.Errorf(`the command's source is no longer in %s; install it again, with "go install" or "make install"`, root)
	info, ok := debug.ReadBuildInfo()
	if !ok || info.Main.Version == "(devel)" {
		return "", gone
	}
	output, err := exec.CommandContext(ctx, "go", "mod", "download", "-json", info.Main.Path+"@"+info.Main.Version).Output()
	var module struct{ Dir, Error string }
	if err := errors.Join(err, json.Unmarshal(output, &module)); err != nil {
		return "", fmt.Errorf("%w (go mod download: %w: %s)", gone, err, module.Error)
	}
	return module.Dir, nil
}
