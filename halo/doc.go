// Package halo exchanges the ghost cells of a grid that is divided among ranks,
// without packing them.
//
// A [Layout] divides a grid of 1 to 5 axes. An [Array] stores a rank's cells in
// bricks, ordered so that what a neighbor needs lies in a few contiguous runs. A
// [Plan] fills the array's ghosts, exactly or within a bound, and a [Stencil]
// computes one array from another. [NewFieldsPlan] exchanges several arrays at once, and
// [NewPlainPlan] serves programs that keep
// their own plain arrays. [Layout.Resized] and [NewMovePlan] join the levels of a
// multigrid method, and [Array.Save] writes one NumPy file from all the ranks.
//
// Cells are always named by their global coordinates.
package halo
