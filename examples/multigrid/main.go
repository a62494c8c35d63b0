// Multigrid solves Poisson's equation in a 3-D box, on whose walls the solution is
// zero, by V-cycles.
//
//	go run ./examples/multigrid -size 96,64,50 -cycles 4 -save u.npy
//	mpirun -n 7 ./multigrid -size 96,64,50 -cycles 6 -load u.npy
//
// It prints a checksum of the solution, the residual's norm over that of the
// right-hand side, and the largest error against the analytic solution. They are the
// same for every back end and rank count, so the two runs above end as one of 10
// cycles does.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/halo"
)

type problem struct {
	size       [3]int
	cycles     int
	save, load string
}

func main() {
	p := problem{size: [3]int{64, 64, 64}}
	flag.Func("size", "cells along `X,Y,Z` (default 64,64,64)", func(text string) (err error) {
		p.size, err = parseSize(text)
		return err
	})
	flag.IntVar(&p.cycles, "cycles", 10, "V-cycles to run")
	flag.StringVar(&p.save, "save", "", "write the solution to this .npy `file`")
	flag.StringVar(&p.load, "load", "", "start from the solution in this .npy `file`, and not from zero")
	flag.Parse()
	if err := p.launch(); err != nil {
		fmt.Fprintln(os.Stderr, "multigrid:", err)
		os.Exit(1)
	}
}

func parseSize(text string) (size [3]int, err error) {
	if strings.Count(text, ",") != len(size)-1 {
		return size, errors.New("want three numbers, such as 64,64,64")
	}
	for k, word := range strings.Split(text, ",") {
		if size[k], err = strconv.Atoi(word); err != nil || size[k] < 1 {
			return size, fmt.Errorf("%q is not a positive whole number", word)
		}
	}
	return size, nil
}

func (p *problem) launch() error {
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	}
	if p.cycles < 0 {
		return fmt.Errorf("-cycles is %d, and must be at least 0", p.cycles)
	}
	return skein.Run(context.Background(), func(c *skein.Comm) error { return p.run(c, os.Stdout) })
}

func (p *problem) run(c *skein.Comm, out io.Writer) error {
	layout, err := halo.NewLayout(c, halo.Config{Size: p.size[:], Depth: []int{1}, Idle: true})
	if err != nil {
		return err
	}
	finest, err := newLevel(c, layout, p.size, p.size)
	if err != nil {
		return err
	}
	for cell, f := range finest.f.Cells(0, layout.Owned()) {
		*f = p.source(cell)
	}
	if p.load != "" {
		if err := finest.u.Load(p.load); err != nil {
			return err
		}
	}
	for range p.cycles {
		if err := finest.cycle(); err != nil {
			return err
		}
	}
	if p.save != "" {
		if err := finest.u.Save(p.save); err != nil {
			return err
		}
	}
	if err := p.report(c, out, finest); err != nil {
		return err
	}
	return finest.close()
}
