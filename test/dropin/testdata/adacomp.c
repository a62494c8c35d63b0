// For each count among its arguments, does an Allreduce, a Reduce and a Bcast of floats, and
// after each prints "ERROR" and the largest error on rank 0 beyond rounding. Then it does the
// calls that AdaComp's rules must leave exact, of which only a Bcast gets a verbose line.
#include "check.h"

static void print_error(const float *x, int n, int first, int terms) {
  double most = 0;
  for (int i = 0; i < n; i++) {
    double exact = 0, size = 0;
    for (int r = first; r < first + terms; r++) exact += (float)wave(r, i), size += fabsf((float)wave(r, i));
    most = fmax(most, fabs(x[i] - exact) - (terms > 1) * terms * (FLT_EPSILON / 2) * size);
  }
  if (rank == 0) printf("ERROR,%.17g\n", most), fflush(stdout);
}

static void out_of_reach(void) {
  enum { N = 1 << 16 };
  static double x[N], y[N];
  for (int i = 0; i < N; i++) x[i] = rank == 0 ? wave(0, i) : 0;
  MPI_Allreduce(x, y, N, MPI_DOUBLE, MPI_SUM, WORLD);
  MPI_Bcast(x, N, MPI_DOUBLE, 0, WORLD);
  float *part = floats(rank, N), *all = floats(99, N * ranks);
  MPI_Allgather(part, N, MPI_FLOAT, all, N, MPI_FLOAT, WORLD);
  for (int i = 0; i < N; i++) CHECK(x[i] == wave(0, i) && y[i] == x[i] && all[N + i] == (float)wave(1, i), "value %d was rounded", i);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  join_world();
  for (int i = 1; i < argc; i++) {
    int n = atoi(argv[i]);
    float *in = floats(rank, n), *out = floats(99, n);
    MPI_Allreduce(in, out, n, MPI_FLOAT, MPI_SUM, WORLD);
    print_error(out, n, 0, ranks);
    MPI_Reduce(in, out, n, MPI_FLOAT, MPI_SUM, 0, WORLD);
    print_error(out, n, 0, ranks);
    MPI_Bcast(in, n, MPI_FLOAT, 1, WORLD);
    print_error(in, n, 1, 1);
  }
  out_of_reach();
  return MPI_Finalize();
}
