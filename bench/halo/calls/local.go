package main

import "github.com/skein-hpc/skein/halo"

// The loops are functions of their own, as they would be in a program.

func sumCells(u *halo.Array[float64], box halo.Box) (sum float64) {
	for _, v := range u.Cells(0, box) {
		sum += *v
	}
	return sum
}

func sumPlain(a *plain, n int) (sum float64) {
	for z := range n {
		for y := range n {
			for x := range n {
				sum += a.data[a.index(x, y, z)]
			}
		}
	}
	return sum
}

func sumAt(u *halo.Array[float64], n int) (sum float64) {
	for z := range n {
		for y := range n {
			for x := range n {
				sum += u.At(0, halo.Point{x, y, z})
			}
		}
	}
	return sum
}

func numberCells(u *halo.Array[float64], box halo.Box) {
	for p, v := range u.Cells(0, box) {
		*v = float64(p[0] + 2*p[1] + 3*p[2])
	}
}

func numberPlain(a *plain, n int) {
	for z := range n {
		for y := range n {
			for x := range n {
				a.data[a.index(x, y, z)] = float64(x + 2*y + 3*z)
			}
		}
	}
}

func numberBySet(u *halo.Array[float64], n int) {
	for z := range n {
		for y := range n {
			for x := range n {
				u.Set(0, halo.Point{x, y, z}, float64(x+2*y+3*z))
			}
		}
	}
}

func (b *bench) timeCells() {
	owned, packed := b.layout.Owned(), newPlain(b.layout.Owned())
	sum, number := func() { b.sink = sumPlain(&b.x, b.n) }, func() { numberPlain(&b.y, b.n) }
	b.versus("Cells, adding the values", func() { b.sink = sumCells(b.u, owned) }, sum)
	b.versus("Cells, setting them from the points", func() { numberCells(b.v, owned) }, number)
	b.versus("At", func() { b.sink = sumAt(b.u, b.n) }, sum)
	b.versus("Set", func() { numberBySet(b.v, b.n) }, number)
	b.versus("CopyTo", func() { check(b.u.CopyTo(packed.data, 0, owned)) }, func() { packed.transfer(owned.Lo, &b.x, owned, false) })
	b.versus("CopyFrom", func() { check(b.v.CopyFrom(packed.data, 0, owned)) }, func() { b.y.transfer(owned.Lo, &packed, owned, false) })

	cfg := b.cfg
	cfg.Periodic = nil
	bounded := must(halo.NewArray[float64](must(halo.NewLayout(b.comm, cfg)), 1))
	b.versus("FillBoundary", func() { check(bounded.FillBoundary(0, halo.Boundary{Mirror: 1})) }, b.mirrorPlain)
	check(bounded.Close())
}

func (b *bench) mirrorPlain() {
	for k := range 3 {
		for i := range b.depth {
			for _, layers := range [][2]int{{-1 - i, i}, {b.n + i, b.n - 1 - i}} {
				to, from := b.layout.Stored().Lo, b.layout.Stored()
				to[k], from.Lo[k], from.Hi[k] = layers[0], layers[1], layers[1]+1
				b.y.transfer(to, &b.y, from, false)
			}
		}
	}
}

// timeBricks compares the calls on bricks with tables that a program would keep.
func (b *bench) timeBricks() {
	_, _, count := b.layout.Ends()
	adjacency, fields := make([][27]int, count), make([][]float64, count)
	for i := range count {
		fields[i] = b.u.Brick(i).Field(0)
		for entry := range 27 {
			adjacency[i][entry] = b.u.Brick(i).Neighbor(entry).Number()
		}
	}
	b.versus("Brick, and Field of each Neighbor", func() { b.sink = sumNeighbors(b.u, count) }, func() { b.sink = sumTable(adjacency, fields) })
	b.versus("BrickAt, against At", func() { b.sink = float64(sumBrickNumbers(b.u, b.n)) }, func() { b.sink = sumAt(b.u, b.n) })
	b.versus("a Brick's At, against At", func() { b.sink = sumFromBrick(b.u.BrickAt(halo.Point{}), b.n) }, func() { b.sink = sumAt(b.u, b.n) })
	b.versus("Pieces, adding each", func() {
		for _, piece := range b.u.Pieces(0) {
			b.sink += sumSlice(piece)
		}
	}, func() { b.sink = sumPlain(&b.x, b.n) })
	b.versus("Bricks, adding each Field", func() { b.sink = sumBricks(b.u, b.layout.Owned()) }, func() { b.sink = sumPlain(&b.x, b.n) })
}

func sumBrickNumbers(u *halo.Array[float64], n int) (sum int) {
	for z := range n {
		for y := range n {
			for x := range n {
				sum += u.BrickAt(halo.Point{x, y, z}).Number()
			}
		}
	}
	return sum
}

func sumFromBrick(first halo.Brick[float64], n int) (sum float64) {
	for z := range n {
		for y := range n {
			for x := range n {
				sum += first.At(0, halo.Point{x, y, z})
			}
		}
	}
	return sum
}

func sumNeighbors(u *halo.Array[float64], count int) (sum float64) {
	for i := range count {
		brick := u.Brick(i)
		for entry := range 27 {
			sum += brick.Neighbor(entry).Field(0)[0]
		}
	}
	return sum
}

func sumTable(adjacency [][27]int, fields [][]float64) (sum float64) {
	for i := range adjacency {
		for _, other := range &adjacency[i] {
			sum += fields[other][0]
		}
	}
	return sum
}

func sumBricks(u *halo.Array[float64], box halo.Box) (sum float64) {
	for brick := range u.Bricks(box) {
		sum += sumSlice(brick.Field(0))
	}
	return sum
}

func sumSlice(values []float64) (sum float64) {
	for _, v := range values {
		sum += v
	}
	return sum
}

func sevenPoint(dst []float64, src [][]float64, _ halo.Point) {
	n := len(dst)
	c, w, e, s, north, d, u := src[0][:n], src[1][:n], src[2][:n], src[3][:n], src[4][:n], src[5][:n], src[6][:n]
	for i := range dst {
		dst[i] = 0.4*c[i] + 0.1*(w[i]+e[i]+s[i]+north[i]+d[i]+u[i])
	}
}

func (b *bench) timeStencils() {
	taps := []halo.Tap{{Weight: 0.4}}
	for i := range 6 {
		taps = append(taps, halo.Tap{Weight: 0.1})
		taps[i+1].Offset[i/2] = 2*(i%2) - 1
	}
	loop := func(center *plain) func() {
		return func() {
			x := b.x.data
			for z := range b.n {
				for y := range b.n {
					i := b.x.index(0, y, z)
					sevenPoint(b.y.data[i:][:b.n], [][]float64{center.data[i:], x[i-1:], x[i+1:], x[i-b.x.row:], x[i+b.x.row:], x[i-b.x.plane:], x[i+b.x.plane:]}, halo.Point{})
				}
			}
		}
	}
	s, owned := must(halo.NewStencil[float64](b.layout, taps...)), b.layout.Owned()
	b.versus("Apply", func() { check(s.Apply(b.v, 0, b.u, owned)) }, loop(&b.x))
	b.versus("ApplyFunc", func() { check(s.ApplyFunc(b.v, 0, b.u, sevenPoint, owned)) }, loop(&b.x))
	many := func(dst, src [][]float64, first halo.Point) { sevenPoint(dst[0], src, first) }
	b.versus("ApplyMany", func() { check(s.ApplyMany(b.v, []int{0}, b.u, many, owned)) }, loop(&b.x))

	taps[0].Source = 1
	s = must(halo.NewStencil[float64](b.layout, taps...))
	second, plainSecond := must(halo.NewArray[float64](b.layout, 1)), newPlain(b.layout.Stored())
	copy(plainSecond.data, b.x.data)
	s.SetSources(second)
	b.versus("Apply, two sources", func() { check(s.Apply(b.v, 0, b.u, owned)) }, loop(&plainSecond))
	check(second.Close())
}

func (b *bench) timeOwners() {
	points := make([]halo.Point, len(b.x.data))
	for i := range points {
		points[i] = halo.Point{i * 7 % b.cfg.Size[0], i * 11 % b.cfg.Size[1], i * 13 % b.cfg.Size[2]}
	}
	b.versus("Owner", func() { b.sink = float64(sumOwners(b.layout, points)) }, func() { b.sink = float64(sumQuotients(b.n, b.cfg.Ranks, points)) })
}

func sumOwners(l *halo.Layout, points []halo.Point) (sum int) {
	for i := range points {
		sum += l.Owner(points[i])
	}
	return sum
}

func sumQuotients(n int, ranks []int, points []halo.Point) (sum int) {
	for i := range points {
		p := &points[i]
		sum += p[0]/n + ranks[0]*(p[1]/n+ranks[1]*(p[2]/n))
	}
	return sum
}
