// Which MPI the program runs on, and the values that its mpi.h would give.
#pragma once

#include "abi_table.h"
#include "symbols.h"

// All are zero until rt_abi_identify has succeeded.
extern HIDDEN struct abi rt_abi;
extern HIDDEN struct object rt_mpi_library;

// Returns 0 for an unknown MPI. It works before MPI_Init, and only its first call does any work.
int rt_abi_identify(void);

// What the library says of itself, after rt_abi_identify. It may have many lines.
const char *rt_abi_version(void);

// Whether the job was started with fault tolerance, so that calls may fail and the program go on.
int rt_abi_tolerates_faults(void);

// MPI calls some of the PMPI_ names itself, above all in MPI-IO. These tell such a call by its return
// address, which is the same on every rank. The first is quick, and misses Open MPI 4's plug-ins.
static inline int rt_caller_is_libmpi(const void *caller) { return (word)caller - rt_mpi_library.start < rt_mpi_library.length; }
int rt_caller_is_mpi(const void *caller);

// The fields of a status, given its address.
static inline int rt_status_source(word status) { return ((int *)status)[rt_abi.status_source]; }
static inline int *rt_status_error(word status) { return (int *)status + rt_abi.status_error; }

// The address of an element of an array of statuses, which may be MPI_STATUSES_IGNORE.
static inline word rt_status_address(word array, int i) {
  return array == (word)rt_abi.status_ignore ? array : array + (word)i * rt_abi.status_ints * sizeof(int);
}
