package testenv

import (
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"
)

// OnArm64 runs the calling package's tests on arm64 with the given flags, under
// QEMU unless this machine is arm64, and returns their verbose output. It
// leaves out the tests whose names contain "Arm64".
func OnArm64(tb testing.TB, flags ...string) string {
	tb.Helper()
	program := filepath.Join(tb.TempDir(), "arm64.test")
	command := append([]string{program, "-test.v", "-test.skip", "Arm64"}, flags...)
	if runtime.GOARCH != "arm64" {
		command = slices.Insert(command, 0, Tool(tb, "qemu-aarch64"))
	}
	build := Job{Env: []string{"GOARCH=arm64", "CGO_ENABLED=0"}, Limit: 5 * time.Minute}
	Run(tb, build, Tool(tb, "go"), "test", "-c", "-vet=off", "-o", program, ".").OK(tb)
	return Run(tb, Job{}, command[0], command[1:]...).OK(tb).Stdout
}
