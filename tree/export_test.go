package tree

// SetUpAlone does all that New computes on one rank of many, without the others.
func SetUpAlone(cells Cells, rank, ranks int) (*Tree, error) {
	checked = cells.fingerprint()
	return newTree(cells, rank, ranks)
}

var checked fingerprint
