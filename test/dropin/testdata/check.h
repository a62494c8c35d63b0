// What the test programs share. They are ordinary MPI programs that know nothing of Skein.
#pragma once
#define _GNU_SOURCE
#include <float.h>
#include <math.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

static int rank, ranks;
static __thread char doing[256]; // for the message of a failed check

#define CHECK(condition, ...)                                                                    \
  do {                                                                                           \
    if (condition) break;                                                                        \
    char detail[256];                                                                            \
    snprintf(detail, sizeof detail, __VA_ARGS__);                                                \
    fprintf(stderr, "FAILED on rank %d, %s, %s:%d: %s\n", rank, doing, __FILE__, __LINE__, detail); \
    exit(1);                                                                                     \
  } while (0)

// Its header is MPICH's.
static inline int is_mvapich(void) {
  char version[MPI_MAX_LIBRARY_VERSION_STRING];
  int length;
  MPI_Get_library_version(version, &length);
  return !strncmp(version, "MVAPICH", 7);
}

static inline void join_world(void) {
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &ranks);
}

static inline uint64_t mix(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9 + 1;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

// A value in [-1, 1] of a slightly noisy triangle wave, which differs with the key.
static inline double wave(uint64_t key, size_t i) {
  double phase = (double)((i + mix(key) % 1777) % 1777) / 1777;
  return 3.9 * fabs(phase - 0.5) - 0.98 + (double)(mix(key * 1000003 + i) >> 44) / (1 << 26);
}

static inline float *floats(uint64_t key, int n) {
  float *x = (float *)malloc(n * sizeof *x);
  for (int i = 0; i < n; i++) x[i] = wave(key, i);
  return x;
}

// The absolute bound that the job was started with, or 0.
static inline double abs_bound(void) {
  const char *text = getenv("SKEIN_BOUND");
  return text && !strncmp(text, "abs:", 4) ? atof(text + 4) : 0;
}

// Checks that sum is that of floats(0, n) to floats(terms - 1, n), and returns its mean error.
static inline double check_sum(const float *sum, int n, int terms, double bound) {
  double drift = 0;
  for (int i = 0; i < n; i++) {
    double exact = 0, size = 0;
    for (int r = 0; r < terms; r++) exact += (float)wave(r, i), size += fabsf((float)wave(r, i));
    CHECK(fabs(sum[i] - exact) <= bound + terms * (FLT_EPSILON / 2) * size, "sum %d is %.9g, not %.9g", i, sum[i], exact);
    drift += sum[i] - exact;
  }
  return drift / n;
}

// Does one Allreduce of n floats on comm, checks it, and returns its mean error.
static inline double sum_on(MPI_Comm comm, int n) {
  int me, size;
  MPI_Comm_rank(comm, &me);
  MPI_Comm_size(comm, &size);
  float *in = floats(me, n), *out = floats(99, n);
  CHECK(MPI_Allreduce(in, out, n, MPI_FLOAT, MPI_SUM, comm) == MPI_SUCCESS, "Allreduce failed");
  double drift = check_sum(out, n, size, abs_bound());
  free(in), free(out);
  return drift;
}

static inline void check_same_everywhere(const void *data, size_t bytes, MPI_Comm comm) {
  uint64_t hash = 0;
  for (size_t i = 0; i < bytes; i++) hash = hash * 1099511628211 + ((const unsigned char *)data)[i];
  uint64_t bits[] = {hash, ~hash};
  MPI_Scan(MPI_IN_PLACE, bits, 2, MPI_UINT64_T, MPI_BOR, comm); // No Scan is under test.
  CHECK(bits[0] == ~bits[1], "the result's bits differ from a lower rank's");
}

static inline long resident_kib(void) {
  long pages = 0;
  FILE *f = fopen("/proc/self/statm", "r");
  CHECK(f && fscanf(f, "%*d %ld", &pages) == 1, "cannot read the process's size");
  fclose(f);
  return pages * (sysconf(_SC_PAGESIZE) / 1024);
}

static inline long peak_mib(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss >> 10;
}

// Rank 0 prints the most that any rank's peak has grown by. Collective.
static inline void print_growth(long before_mib) {
  long mine = peak_mib() - before_mib, most;
  MPI_Allreduce(&mine, &most, 1, MPI_LONG, MPI_MAX, WORLD);
  if (rank == 0) printf("%ld\n", most), fflush(stdout);
}

typedef struct {
  const char *name;
  void (*run)(void);
} Case;

// Runs the cases that the arguments name. Rank 0 prints "ok NAME" after each.
static inline void run_cases(const Case *cases, int n, char **names) {
  for (; *names; names++) {
    int i = 0;
    while (i < n && strcmp(cases[i].name, *names)) i++;
    CHECK(i < n, "no case %s", *names);
    snprintf(doing, sizeof doing, "%s", *names);
    cases[i].run();
    MPI_Barrier(WORLD);
    if (rank == 0) printf("ok %s\n", *names), fflush(stdout);
  }
}
