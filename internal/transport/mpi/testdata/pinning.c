// Stands in front of a real MPI for an MVAPICH that pins its ranks, and so grants one thread.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int PMPI_Get_library_version(char *version, int *length) {
  *length = sprintf(version, "%s", getenv("VERSION"));
  return MPI_SUCCESS;
}

int PMPI_Query_thread(int *level) {
  int running;
  *level = MPI_THREAD_SINGLE;
  return PMPI_Initialized(&running); // This keeps the real library among those that are linked.
}
