//go:build slow

package codec

import (
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// On arm64 the kernels are others, and Go fuses multiplications and additions.
func TestArm64WritesAndReadsTheSameBytes(t *testing.T) {
	if out := testenv.OnArm64(t, "-test.run", "^TestGolden"); strings.Count(out, "--- PASS") != goldenTests {
		t.Errorf("on arm64:\n%s", out)
	}
}
