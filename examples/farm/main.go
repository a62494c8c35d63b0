// Command farm factors numbers by trial division, which takes nanoseconds for some and
// minutes for others. Rank 0 gives the next number to whichever rank is free, itself
// included, and cancels a task that takes longer than the timeout.
//
//	SKEIN_RANKS=3 go run ./examples/farm -timeout 1s 360 18446744073709551557 600851475143
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/skein-hpc/skein"
)

const (
	taskTag   = iota // a number, or an empty message when none is left
	resultTag        // a result
	stopTag          // an empty message, once for each task: at its timeout, or else after its result
)

type result struct {
	Factors []uint64
	Rest    uint64 // what is left unfactored: 1 unless the task was cancelled
}

func main() {
	timeout := flag.Duration("timeout", 10*time.Second, "how long one number may take")
	flag.Parse()
	numbers, err := parse(flag.Args())
	if err != nil {
		fmt.Fprintf(os.Stderr, "farm: %v\nusage: farm [-timeout DURATION] NUMBER...\n", err)
		os.Exit(2)
	}
	if err := skein.Run(context.Background(), func(c *skein.Comm) error { return run(c, numbers, *timeout, os.Stdout) }); err != nil {
		fmt.Fprintln(os.Stderr, "farm:", err)
		os.Exit(1)
	}
}

func parse(args []string) ([]uint64, error) {
	if len(args) == 0 {
		return nil, errors.New("there is no number to factor")
	}
	var numbers []uint64
	for _, arg := range args {
		n, err := strconv.ParseUint(arg, 10, 64)
		if err != nil || n < 2 {
			return nil, fmt.Errorf("%q is not a whole number from 2 to 2^64-1", arg)
		}
		numbers = append(numbers, n)
	}
	return numbers, nil
}

func run(c *skein.Comm, numbers []uint64, timeout time.Duration, out io.Writer) error {
	if c.Rank() != 0 {
		return work(c)
	}
	worked := make(chan error, 1)
	go func() { worked <- work(c) }()
	results, err := farm(c, numbers, timeout)
	if err != nil {
		return err
	}
	for i, r := range results {
		note := ""
		if r.Rest != 1 {
			note = fmt.Sprint(", timed out on ", r.Rest)
		}
		if _, err := fmt.Fprintf(out, "%d: %v%s\n", numbers[i], r.Factors, note); err != nil {
			return err
		}
	}
	return <-worked
}

// work does tasks until there are no more.
func work(c *skein.Comm) error {
	for number := make([]uint64, 1); ; {
		if s, err := skein.Recv(c, number, 0, taskTag); err != nil || s.Count == 0 {
			return err
		}
		stop, err := skein.Irecv[byte](c, nil, 0, stopTag)
		if err != nil {
			return err
		}
		if err := skein.SendEncoded(c, factor(number[0], stop.Done()), 0, resultTag); err != nil {
			return err
		}
		if _, err := stop.Wait(); err != nil {
			return err
		}
	}
}

func factor(n uint64, stop <-chan struct{}) (r result) {
	for d := uint64(2); d <= n/d; d++ {
		for ; n%d == 0; n /= d {
			r.Factors = append(r.Factors, d)
		}
		if d%(1<<16) == 0 {
			select {
			case <-stop:
				return result{r.Factors, n}
			default:
			}
		}
	}
	if n > 1 {
		r.Factors = append(r.Factors, n)
	}
	return result{r.Factors, 1}
}
