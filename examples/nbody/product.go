package main

// of returns a local cell's part of one of the layer's arrays.
func (y *layer) of(array []float64, cell int) []float64 {
	return array[cell*y.seg:][:len(y.nodes[cell])]
}

func (y *layer) newArray() []float64 { return make([]float64, y.level.Total()*y.seg) }

// multiply gives the potentials at the points of the leaves that this rank leads.
func (m *matrix) multiply(charges []float64) (map[int]float64, error) {
	sources, err := m.ascend(charges)
	if err != nil {
		return nil, err
	}
	potentials := make([][]float64, len(m.layers))
	potentials[0] = m.interact(m.layers[0], sources[0])
	for i, y := range m.layers {
		// A layer's reduce travels while the next layer is computed.
		if err := y.reduce.Start(potentials[i]); err != nil {
			return nil, err
		}
		if next := i + 1; next < len(m.layers) {
			potentials[next] = m.interact(m.layers[next], sources[next])
		}
		if err := y.reduce.Finish(); err != nil {
			return nil, err
		}
	}
	return m.descend(potentials)
}

// ascend is the upward pass. On the leaders, it computes each layer's charges for the cells that they own or list.
func (m *matrix) ascend(charges []float64) ([][]float64, error) {
	sources, last := make([][]float64, len(m.layers)), len(m.layers)-1
	leaves := m.layers[last]
	sources[last] = leaves.newArray()
	for i := range leaves.level.Own() {
		cell := leaves.level.Offset() + i
		for k, index := range leaves.nodes[cell] {
			leaves.of(sources[last], cell)[k] = charges[index]
		}
	}
	if err := leaves.broadcast.Run(sources[last]); err != nil {
		return nil, err
	}
	for i := last - 1; i >= 0; i-- {
		y, below := m.layers[i], m.layers[i+1]
		sources[i] = y.newArray()
		for child, up := range below.links {
			b := y.bases[up.cell-y.level.Offset()]
			b.gather(y.of(sources[i], up.cell), below.of(sources[i+1], below.level.Offset()+child), up.first)
		}
		if err := runAll(sources[i], y.merge, y.broadcast); err != nil {
			return nil, err
		}
	}
	return sources, nil
}

// interact evaluates the kernel once for each pair of cells, and applies it both
// ways. What it adds to another rank's cell gets there by a reduce.
func (m *matrix) interact(y *layer, sources []float64) []float64 {
	potentials := y.newArray()
	if !y.level.Leads() {
		return potentials
	}
	var here, there []point
	for row := range y.level.Own() {
		a := y.level.Offset() + row
		here = m.locate(here[:0], y.nodes[a])
		for _, b := range y.pairs.Row(row) {
			if takesPair(y.level.Global(a), y.level.Global(b)) {
				there = m.locate(there[:0], y.nodes[b])
				couple(side{here, y.of(sources, a), y.of(potentials, a)}, side{there, y.of(sources, b), y.of(potentials, b)}, a == b)
			}
		}
	}
	return potentials
}

// takesPair gives each pair to one of its two cells, evenly.
func takesPair(a, b int) bool { return a == b || (a < b) == ((a+b)%2 == 0) }

type side struct {
	points              []point
	charges, potentials []float64
}

func couple(a, b side, same bool) {
	for i, target := range a.points {
		others, sum, charge := b.points, 0.0, a.charges[i]
		if same {
			others = others[:i]
		}
		charges, potentials := b.charges[:len(others)], b.potentials[:len(others)]
		for j := range others {
			k := kernel(&target, &others[j])
			sum += k * charges[j]
			potentials[j] += k * charge
		}
		a.potentials[i] += sum
	}
}

func (m *matrix) descend(potentials [][]float64) (map[int]float64, error) {
	last := len(m.layers) - 1
	for i, y := range m.layers[:last] {
		if err := y.share.Run(potentials[i]); err != nil {
			return nil, err
		}
		below := m.layers[i+1]
		for child, up := range below.links {
			b := y.bases[up.cell-y.level.Offset()]
			b.spread(below.of(potentials[i+1], below.level.Offset()+child), y.of(potentials[i], up.cell), up.first)
		}
	}
	result, leaves := map[int]float64{}, m.layers[last]
	for i := 0; i < leaves.level.Own() && leaves.level.Leads(); i++ {
		cell := leaves.level.Offset() + i
		for k, index := range leaves.nodes[cell] {
			result[index] = leaves.of(potentials[last], cell)[k]
		}
	}
	return result, nil
}
