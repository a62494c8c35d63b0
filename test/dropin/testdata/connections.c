// Prints how many sockets all ranks have after MPI_Init and a copy of a communicator.
#include <mpi.h>
#include <stdio.h>
#include <sys/stat.h>

int main(void) {
  MPI_Comm copy;
  int rank, sockets = 0, all;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  PMPI_Barrier(MPI_COMM_WORLD);
  struct stat s;
  for (int fd = 0; fd < 1024; fd++) sockets += !fstat(fd, &s) && S_ISSOCK(s.st_mode);
  PMPI_Allreduce(&sockets, &all, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (!rank) printf("%d\n", all);
  MPI_Comm_free(&copy);
  return MPI_Finalize();
}
