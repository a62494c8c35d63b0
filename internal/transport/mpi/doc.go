// Package mpi is the transport over an MPI library that is found at run time, so
// that building it needs no MPI. Running it needs cgo and Linux.
package mpi
