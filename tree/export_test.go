package tree

// SetUpAlone does all that New computes on one rank of many, without the others.
func SetUpAlone(cells Cells, rank, ranks int) (*Tree, error) {
	t, _, err := newTree(cells, nil, rank, ranks)
	return t, err
}
