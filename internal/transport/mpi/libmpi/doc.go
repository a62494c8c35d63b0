// Package libmpi is the raw binding to an MPI library found at run time. Handles
// and sentinels are integers, never Go pointers. It needs cgo and Linux.
package libmpi
