//go:build slow

package sliced

import (
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func TestArm64LoopsAgreeWithGo(t *testing.T) {
	if out := testenv.OnArm64(t, "-test.short"); !strings.Contains(out, "NEON\n") {
		t.Errorf("NEON did not run:\n%s", out)
	}
}
