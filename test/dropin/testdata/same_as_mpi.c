// Makes sums of every kind, form and length, in several floating-point modes, both through the preloaded
// library and through MPI itself. Rank 0 prints the number of results whose bits differ.
#include "oracle.h"
#include <fenv.h>

enum { LONGEST = 1 << 15 };

static double in[LONGEST], ours[LONGEST], theirs[LONGEST];
static long differing;

static void flush_to_zero(void) {
#if defined __x86_64__
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#else
  uint64_t control;
  __asm__ volatile("mrs %0, fpcr; orr %0, %0, 0x1000000; msr fpcr, %0" : "=r"(control));
#endif
}

#define NAME_OF(function) #function

// Makes a call through the library and then through MPI itself, with out standing for each result in turn.
#define BOTH(function, then, ...)                                          \
  do {                                                                     \
    __typeof__(function) *own = dlsym(mpi_library, "P" NAME_OF(function)); \
    double *out = memset(ours, 0, sizeof ours);                            \
    function(__VA_ARGS__), then;                                           \
    out = memset(theirs, 0, sizeof theirs);                                \
    own(__VA_ARGS__), then;                                                \
    differing += memcmp(ours, theirs, sizeof ours) != 0;                   \
  } while (0)

static void compare_sums_of(int n, double scale) {
  MPI_Request r;
  for (int i = 0; i < n; i++) in[i] = scale * wave(rank, i) / 3;
  BOTH(MPI_Allreduce, (void)0, in, out, n, MPI_DOUBLE, MPI_SUM, WORLD);
  BOTH(MPI_Reduce, (void)0, in, out, n, MPI_DOUBLE, MPI_SUM, ranks - 1, WORLD);
  BOTH(MPI_Reduce_scatter_block, (void)0, in, out, n / ranks, MPI_DOUBLE, MPI_SUM, WORLD);
  BOTH(MPI_Iallreduce, wait_and_free(r), in, out, n, MPI_DOUBLE, MPI_SUM, WORLD, &r);
  BOTH(MPI_Ireduce, wait_and_free(r), in, out, n, MPI_DOUBLE, MPI_SUM, 0, WORLD, &r);
  BOTH(MPI_Ireduce_scatter_block, wait_and_free(r), in, out, n / ranks, MPI_DOUBLE, MPI_SUM, WORLD, &r);
  BOTH(INIT(Allreduce), (MPI_Start(&r), wait_and_free(r)), in, out, n, MPI_DOUBLE, MPI_SUM, WORLD, MPI_INFO_NULL, &r);
}

static void compare_lengths(double scale) {
  for (int n = 8; n <= LONGEST; n *= 64) compare_sums_of(n, scale);
}

int main(void) {
  start_mpi(MPI_THREAD_SINGLE);
  compare_lengths(1);
  fesetround(FE_UPWARD);
  compare_lengths(1);
  fesetround(FE_TONEAREST);
  flush_to_zero();
  compare_lengths(8 * DBL_MIN); // Many of these sums are subnormal.
  MPI_Allreduce(MPI_IN_PLACE, &differing, 1, MPI_LONG, MPI_SUM, WORLD);
  if (rank == 0) printf("%ld\n", differing);
  return MPI_Finalize();
}
