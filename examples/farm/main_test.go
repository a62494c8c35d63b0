package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
)

func prints(name string, numbers []uint64, timeout time.Duration, want string) ranktest.Case {
	return ranktest.Case{Name: name, Run: func(c *skein.Comm) error {
		var out strings.Builder
		err := run(c, numbers, timeout, &out)
		if err == nil && c.Rank() == 0 && out.String() != want {
			return fmt.Errorf("got\n%swant\n%s", &out, want)
		}
		return err
	}}
}

func TestEverywhere(t *testing.T) {
	ranktest.Everywhere(t, []int{1, 3}, []ranktest.Case{
		prints("fewer tasks than ranks", []uint64{2}, time.Hour, "2: [2]\n"),
		prints("uneven tasks", []uint64{1000003 * 1000033, 360, 49, 600851475143, 97}, time.Hour,
			"1000036000099: [1000003 1000033]\n360: [2 2 2 3 3 5]\n49: [7 7]\n600851475143: [71 839 1471 6857]\n97: [97]\n"),
		// The short tasks end before their first look at the stop, however slow the machine.
		prints("timeouts", []uint64{18446744073709551557, 12, 6 * (1<<61 - 1), 35}, 20*time.Millisecond,
			"18446744073709551557: [], timed out on 18446744073709551557\n12: [2 2 3]\n"+
				"13835058055282163706: [2 3], timed out on 2305843009213693951\n35: [5 7]\n"),
	}, skein.WithCheck(true))
}

func TestBadArguments(t *testing.T) {
	for _, args := range [][]string{nil, {"1"}, {"6", "x"}, {"18446744073709551616"}} {
		if _, err := parse(args); err == nil {
			t.Errorf("%q was accepted", args)
		}
	}
}
