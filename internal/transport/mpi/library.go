package mpi

import "slices"

// The names of each ABI's library. Some installations have several.
var (
	openMPINames  = []string{"libmpi.so.40"}
	mpichNames    = []string{"libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12"}
	mvapichNames  = []string{"libmpi.so.0"} // MVAPICH 4, which has MPICH's ABI
	standardNames = []string{"libmpi_abi.so.1", "libmpi_abi.so.0"}
)

// Names lists the names under which the loader may know an MPI library.
func Names() []string { return slices.Concat(openMPINames, mpichNames, mvapichNames, standardNames) }

// Info describes an MPI library.
type Info struct {
	Path    string
	ABI     string
	Version string // as the library gives it
}
