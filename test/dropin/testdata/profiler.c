// A tool of the usual kind, which wraps MPI_ functions and calls their PMPI_ forms.
#include <mpi.h>
#include <stdio.h>

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  printf("profiled %d\n", count);
  return PMPI_Allreduce(in, out, count, type, op, comm);
}
