package halo

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// A region of a rank's cells, and a neighbor, are each named by a Point that
// holds -1, 0 or +1 on every axis.

func (p Point) isSigns() bool { return slices.Min(p[:]) >= -1 && slices.Max(p[:]) <= 1 }

//go:embed orders.txt
var bestOrders string

// bestOrder is the default order of regions for a grid of dims axes. It is line dims of orders.txt, whose line 0 is
// a heading.
func bestOrder(dims int) []string {
	return strings.Fields(strings.Split(bestOrders, "\n")[dims])
}

// signCount is 3 to the power dims.
func signCount(dims int) int {
	return [...]int{1, 3, 9, 27, 81, 243}[dims]
}

// signIndex numbers the sign vectors from 0, as adjacency entries are numbered.
func signIndex(signs Point, dims int) int {
	index := 0
	for k := dims - 1; k >= 0; k-- {
		index = 3*index + signs[k] + 1
	}
	return index
}

// signsAt is the inverse of signIndex.
func signsAt(index, dims int) Point {
	var signs Point
	for k := range dims {
		signs[k] = index%3 - 1
		index /= 3
	}
	return signs
}

// defaultOrders holds bestOrder, parsed, for each number of axes. Layouts share them, and never change them.
var defaultOrders = sync.OnceValue(func() (orders [MaxDims + 1][]Point) {
	for dims := 1; dims <= MaxDims; dims++ {
		var err error
		orders[dims], err = parseOrder(bestOrder(dims), dims)
		must("NewLayout", err)
	}
	return orders
})

// parseOrder gives the regions in storage order: the interior, then names.
func parseOrder(names []string, dims int) ([]Point, error) {
	if want := signCount(dims) - 1; len(names) != want {
		return nil, fmt.Errorf("the order lists %d regions, and a grid of %d axes has %d on its surface", len(names), dims, want)
	}
	order := make([]Point, 1, len(names)+1)
	seen := map[Point]bool{}
	for _, name := range names {
		if len(name) != dims || strings.Trim(name, "-0+") != "" {
			return nil, fmt.Errorf("the order's region %q is not %d of the signs -, 0 and +", name, dims)
		}
		var region Point
		for k := range dims {
			region[k] = strings.IndexByte("-0+", name[k]) - 1
		}
		if region == (Point{}) {
			return nil, fmt.Errorf("the order lists %q, which is the interior", name)
		}
		if seen[region] {
			return nil, fmt.Errorf("the order lists region %q twice", name)
		}
		seen[region] = true
		order = append(order, region)
	}
	return order, nil
}
