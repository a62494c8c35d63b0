// Package abi holds what mpi.h would: the handles, constants and status layout
// of each binary interface that Skein speaks.
package abi

// ABI is a binary interface of MPI.
type ABI uint8

// The interfaces.
const (
	OpenMPI  ABI = iota // versions 3 to 5
	MPICH               // also Intel MPI, MVAPICH and Cray MPICH
	Standard            // of MPI 5
)

func (a ABI) String() string { return [...]string{"Open MPI", "MPICH", "MPI 5 standard"}[a] }

// MPICHVendors are the words by which the version string of a library shows that it has MPICH's ABI. They
// are the members of the MPICH ABI Compatibility Initiative. Cray's has "MPICH" in its name.
var MPICHVendors = []string{"MPICH", "MVAPICH", "Intel(R) MPI"}

// HandleMask keeps the bits of a machine word that are part of a handle.
func (a ABI) HandleMask() uintptr {
	if a == MPICH {
		return 1<<32 - 1
	}
	return ^uintptr(0)
}

// Handle names a predefined handle.
type Handle uint8

// Value is h under a. Open MPI's handles are addresses, which lookup gives for a symbol.
func (h Handle) Value(a ABI, lookup func(symbol string) uintptr) uintptr {
	row := &handles[h]
	if a == OpenMPI {
		return lookup("ompi_" + row.openMPI)
	}
	if a == MPICH {
		return row.mpich
	}
	return row.standard
}

// String is the name in mpi.h.
func (h Handle) String() string { return "MPI_" + handles[h].name }

// Constant names an integer of the interface.
type Constant uint8

// Value is c under a.
func (c Constant) Value(a ABI) int { return constants[c].values[a] }

// String is the C expression that gives c.
func (c Constant) String() string { return constants[c].expression }
