// Makes a known number of calls that are compressed, and that are not for each reason. It needs 2 ranks.
#include "check.h"

enum { N = 1 << 16 };

int main(void) {
  MPI_Init(NULL, NULL);
  join_world();
  float *in = floats(rank, N), *out = floats(99, N);
  for (int i = 0; i < 2; i++) MPI_Allreduce(in, out, N, MPI_FLOAT, MPI_SUM, WORLD);
  for (int i = 0; i < 3; i++) MPI_Allreduce(in, out, 4, MPI_FLOAT, MPI_SUM, WORLD);
  for (int i = 0; i < 4; i++) MPI_Allreduce(in, out, N, MPI_UNSIGNED, MPI_SUM, WORLD);
  for (int i = 0; i < 5; i++) MPI_Allreduce(in, out, N, MPI_FLOAT, MPI_MAX, WORLD);

  MPI_Comm inter;
  MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, 1 - rank, 0, &inter);
  for (int i = 0; i < 6; i++) MPI_Allreduce(in, out, N, MPI_FLOAT, MPI_SUM, inter);
  MPI_Comm_free(&inter);

  MPI_Bcast(in, N, MPI_FLOAT, 0, WORLD);
  if (!getenv("SKEIN_LOSSY_CALLS"))
    for (int i = 0; i < N; i++) CHECK(in[i] == (float)wave(0, i), "a Bcast was lossy without being asked for");

  MPI_Request request;
  MPI_Isend(in, 1000, MPI_FLOAT, 1 - rank, 0, WORLD, &request);
  MPI_Recv(out, 1000, MPI_FLOAT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Sendrecv(in, 100, MPI_DOUBLE, 1 - rank, 0, out, 100, MPI_DOUBLE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
  if (rank) MPI_Send(in, 10, MPI_BYTE, 0, 0, WORLD);
  else MPI_Recv(out, 10, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
