// Sends values of many sizes from the last rank to rank 0.
//
//   spectrum reduce|send|elsewhere
//
// elsewhere leaves rank 0 out.
#include "check.h"

enum { N = 1 << 15, CALLS = 20 };

int main(int argc, char **argv) {
  static double x[N], y[N];
  MPI_Init(NULL, NULL);
  join_world();
  const int from = ranks - 1, to = !strcmp(argv[1], "elsewhere");
  for (int i = 0; i < N; i++) x[i] = ldexp(1.5 + wave(0, i) / 2, -(int)(mix(i) % 40));
  for (int call = 0; call < CALLS; call++)
    if (!strcmp(argv[1], "reduce")) MPI_Reduce(x, y, N, MPI_DOUBLE, MPI_SUM, 0, WORLD);
    else if (rank == from) MPI_Send(x, N, MPI_DOUBLE, to, 0, WORLD);
    else if (rank == to) MPI_Recv(y, N, MPI_DOUBLE, from, 0, WORLD, MPI_STATUS_IGNORE);
  if (rank == 0) fputs("all sent\n", stderr);
  return MPI_Finalize();
}
