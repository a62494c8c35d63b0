package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/halo"
	"github.com/skein-hpc/skein/internal/memory"
)

func (b *bench) timePlans() {
	l := b.layout
	planning := func(m halo.Method) func() {
		return func() { check(must(halo.NewPlan(b.u, halo.PlanConfig{Method: m})).Close()) }
	}
	b.versus("NewPlan with Auto, against Pack", planning(halo.Auto), planning(halo.Pack))
	b.versus("NewPlan with Pack", planning(halo.Pack), func() { check(b.newPlainExchange(false).comm.Close()) })
	b.versus("NewLayout and NewHeapArray", func() { must(halo.NewHeapArray[float64](must(halo.NewLayout(b.comm, b.cfg)), 1)) }, func() {
		must(skein.NewGrid(b.comm, b.cfg.Ranks, nil))
		b.y = newPlain(l.Stored())
	})
	b.versus("Resized, against NewLayout", func() { must(l.Resized(b.cfg.Size...)) }, func() { must(halo.NewLayout(b.comm, b.cfg)) })
	b.versus("Ranges, against NewPlan with Runs", func() { b.u.Ranges() }, planning(halo.Runs))

	forward, reverse := b.newPlainExchange(false), b.newPlainExchange(true)
	exchange := func(name string, p *halo.Plan, peer func()) {
		b.versus(name, func() { check(p.Exchange()) }, peer)
		check(p.Close())
	}
	auto := must(halo.NewPlan(b.u, halo.PlanConfig{}))
	exchange(fmt.Sprint("Exchange by Auto, which takes ", auto.Method()), auto, forward.run)
	exchange("Exchange by Runs", must(halo.NewPlan(b.u, halo.PlanConfig{Method: halo.Runs})), forward.run)
	exchange("Exchange of NewFieldsPlan", must(halo.NewFieldsPlan([]*halo.Array[float64]{b.u}, nil, halo.PlanConfig{})), forward.run)
	exchange("Exchange of NewPlainPlan", must(halo.NewPlainPlan(l, [][]float64{b.x.data}, halo.PlanConfig{})), forward.run)
	exchange("Exchange with Reverse", must(halo.NewPlan(b.v, halo.PlanConfig{Reverse: true})), reverse.run)
	check(errors.Join(forward.comm.Close(), reverse.comm.Close()))

	// The other layout has deeper ghosts, and so other bricks, but each rank keeps its cells.
	cfg := b.cfg
	cfg.Depth = []int{b.depth + 1}
	deeper := must(halo.NewArray[float64](must(halo.NewLayout(b.comm, cfg)), 1))
	exchange("Exchange of NewMovePlan", must(halo.NewMovePlan(deeper, b.u)), func() { b.y.transfer(l.Owned().Lo, &b.x, l.Owned(), false) })
	check(deeper.Close())
}

// timeFiles compares Save and Load with each rank's writing and reading its own cells, as one stretch of a file.
func (b *bench) timeFiles() {
	dir := ""
	if b.comm.Rank() == 0 {
		dir = must(os.MkdirTemp("", "halo"))
		defer os.RemoveAll(dir)
	}
	dir = must(skein.BcastEncoded(b.comm, dir, 0))
	npy, raw, owned := filepath.Join(dir, "u.npy"), filepath.Join(dir, "u.f64"), b.layout.Owned()
	packed := newPlain(owned)
	bytes := memory.Bytes(packed.data)
	offset := int64(b.comm.Rank() * len(bytes))
	b.versus("Save", func() { check(b.u.Save(npy)) }, func() {
		packed.transfer(owned.Lo, &b.x, owned, false)
		f := must(os.OpenFile(raw, os.O_WRONLY|os.O_CREATE, 0o600))
		must(f.WriteAt(bytes, offset))
		check(errors.Join(f.Sync(), f.Close()))
	})
	b.versus("Save, against replacing a file", func() { check(b.u.Save(npy)) }, func() {
		packed.transfer(owned.Lo, &b.x, owned, false)
		f := must(os.OpenFile(raw+".new", os.O_WRONLY|os.O_CREATE, 0o600))
		must(f.WriteAt(bytes, offset))
		check(errors.Join(f.Sync(), f.Close(), b.comm.Barrier()))
		if b.comm.Rank() == 0 {
			check(os.Rename(raw+".new", raw))
		}
		check(b.comm.Barrier())
	})
	b.versus("Load", func() { check(b.v.Load(npy)) }, func() {
		f := must(os.Open(raw))
		must(f.ReadAt(bytes, offset))
		b.y.transfer(owned.Lo, &packed, owned, false)
		check(f.Close())
	})
}
