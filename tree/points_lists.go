package tree

import "math"

// list builds Near and Far. For each pair of near cells, it puts each pair of their children in one list or the
// other.
func (g *Geometry) list(separation float64) {
	cells := len(g.Children)
	firstChild, reach := make([]int, cells+1), make([]float64, cells)
	firstChild[0] = 1
	for cell, count := range g.Children {
		firstChild[cell+1] = firstChild[cell] + count
		reach[cell] = separation * g.diagonal(cell)
	}
	g.Near = Table{Starts: append(make([]int, 0, cells+1), 0, 1), Columns: []int{0}}
	g.Far = Table{Starts: make([]int, 2, cells+1)}
	for parent := range cells {
		for cell := firstChild[parent]; cell < firstChild[parent+1]; cell++ {
			for _, uncle := range g.Near.Row(parent) {
				for other := firstChild[uncle]; other < firstChild[uncle+1]; other++ {
					list := &g.Near
					if gap := g.gap(cell, other); gap > 0 && gap >= max(reach[cell], reach[other]) {
						list = &g.Far
					}
					list.Columns = append(list.Columns, other)
				}
			}
			g.Near.Starts = append(g.Near.Starts, len(g.Near.Columns))
			g.Far.Starts = append(g.Far.Starts, len(g.Far.Columns))
		}
	}
}

// square is x*x, rounded. If one machine fused the product with a later sum, its rank could build a different tree.
func square(x float64) float64 { return float64(x * x) }

func (g *Geometry) diagonal(cell int) float64 {
	low, high := g.Box(cell)
	sum := 0.0
	for axis := range low {
		sum += square(high[axis] - low[axis])
	}
	return math.Sqrt(sum)
}

func (g *Geometry) gap(a, b int) float64 {
	lowA, highA := g.Box(a)
	lowB, highB := g.Box(b)
	sum := 0.0
	for axis := range lowA {
		sum += square(max(lowA[axis]-highB[axis], lowB[axis]-highA[axis], 0))
	}
	return math.Sqrt(sum)
}
