//go:build slow

package kernel

import (
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func TestArm64KernelsAgreeWithGo(t *testing.T) {
	if out := testenv.OnArm64(t, "-test.short", "-test.skip", "Arm64|GODEBUG"); !strings.Contains(out, "running NEON\n") {
		t.Errorf("NEON did not run:\n%s", out)
	}
}
