package skeintest_test

import (
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/skeintest"
)

func ExampleRun() {
	var t *testing.T // as in func TestSum(t *testing.T)

	skeintest.Run(t, []int{1, 2, 7}, func(t *testing.T, c *skein.Comm) error {
		count, err := skein.AllreduceValue(c, 1, skein.Sum)
		if count != c.Size() {
			t.Errorf("rank %d counted %d ranks", c.Rank(), count)
		}
		return err
	})
}
