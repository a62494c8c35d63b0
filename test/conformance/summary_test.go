package conformance

import (
	"math"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func TestSummaryOfTheNISTSets(t *testing.T) {
	for name, digits := range testenv.NISTDigits {
		t.Run(name, func(t *testing.T) {
			values, mean, deviation := testenv.NIST(t, name)
			check(skein.RunLocal(t.Context(), len(values), func(c *skein.Comm) error {
				s, err := skein.Summarize(c, values[c.Rank()])
				if c.Rank() == 0 && (math.Abs(s.Mean/mean-1) > 1e-15 || math.Abs(s.StdDev/deviation-1) > math.Pow(10, -digits)) {
					t.Errorf("got %v, want the mean %v and the deviation %v", s, mean, deviation)
				}
				return err
			}))
		})
	}
}
