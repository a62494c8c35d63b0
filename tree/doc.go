// Package tree spreads a tree of cells over the ranks of a communicator, and
// gives each level the exchanges that fast multipole and hierarchical-matrix
// solvers need.
//
// The root has all ranks, and each cell divides its ranks among its children, evenly or by their weights.
// A cell's lowest rank is its leader, and a cell with several ranks is
// replicated on all of them. On each level a rank owns a block of consecutive
// cells, and keeps a local array: its own block and those of its neighbours,
// the leaders of the cells that its block lists as near or far.
//
// Describe the tree in a [Cells], or let [FromPoints] do so; spread it with
// [New]; then plan an [Operation] for a [Level] once, and run it many times.
package tree
