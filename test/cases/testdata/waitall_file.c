// MPI_Waitall on a non-blocking collective write and a synchronous send, or with any argument an Iallreduce.
// Rank 1 finishes the write first.
// run: mpich 2
// run: mpich 2 sum
// bound: always
#include "case.h"

int main(int argc, char **argv) {
  start();
  int n = 1 << 14;
  double *x = wave(n), *y = wave(n);
  MPI_File file;
  MPI_Datatype every_other;
  MPI_Request r[2];
  MPI_Status s[2];
  MPI_Type_vector(n / 64, 64, 128, MPI_DOUBLE, &every_other);
  MPI_Type_commit(&every_other);
  MPI_File_open(MPI_COMM_WORLD, "/dev/shm/data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  MPI_File_set_view(file, rank * 512, MPI_DOUBLE, every_other, "native", MPI_INFO_NULL);
  MPI_File_iwrite_all(file, x, n, MPI_DOUBLE, &r[0]);
  if (rank == 1) MPI_Wait(&r[0], s);
  if (argc > 1) MPI_Iallreduce(x, y, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &r[1]);
  else if (rank == 0) MPI_Issend(x, n, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, &r[1]);
  else MPI_Irecv(y, n, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &r[1]);
  MPI_Waitall(2, r, s);
  MPI_File_close(&file);
  return finish(1);
}
