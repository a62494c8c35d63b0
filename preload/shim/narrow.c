// The _c forms under an MPI that lacks them. Programs such as mpi4py look for those
// names at run time, find ours, and call them.
#include "shim.h"

#include <stdlib.h>
#include <string.h>

// A letter for each argument: a count n, an array of counts N and of displacements D, the
// buffer b that may be MPI_IN_PLACE in front of those, the root r and the communicator c.
// L is an array of counts for the local group. Any other call has only its second narrowed.
static const struct {
  const char *name, *arguments;
} signatures[] = {
    {"Allreduce", "..n"},       {"Reduce", "..n"},         {"Reduce_scatter_block", "..n"}, {"Reduce_scatter", "..L..c"},
    {"Allgather", ".n..n"},     {"Alltoall", ".n..n"},     {"Allgatherv", ".n..ND.c"},      {"Alltoallv", "bND..ND.c"},
    {"Gather", ".n..n"},        {"Scatter", ".n..n"},      {"Gatherv", ".n..ND.rc"},        {"Scatterv", ".ND..n.rc"},
    {"Sendrecv", ".n....n"},
};

static const char *signature_of(const char *name_c) {
  const size_t length = strlen(name_c) - strlen("_c");
  for (size_t i = 0; i < sizeof signatures / sizeof *signatures; i++)
    if (strlen(signatures[i].name) == length && !strncmp(signatures[i].name, name_c, length)) return signatures[i].arguments;
  return ".n";
}

// MPI refuses the count that this gives for one that is too large.
static int fit(int64_t count) { return count == (int)count ? count : -1; }

// The length of the call's arrays on this rank, or 0 where they are not significant.
static int array_length(const char *signature, const word *args) {
  typedef int (*query)(word comm, int *answer);
  static query test_inter, comm_rank, comm_size, remote_size;
  if (!__atomic_load_n(&remote_size, __ATOMIC_ACQUIRE)) {
    test_inter = find("PMPI_Comm_test_inter"), comm_rank = find("PMPI_Comm_rank"), comm_size = find("PMPI_Comm_size");
    __atomic_store_n(&remote_size, find("PMPI_Comm_remote_size"), __ATOMIC_RELEASE);
  }
  const char *c = strchr(signature, 'c'), *r = strchr(signature, 'r');
  int inter, rank, length = 0;
  if (!c || test_inter(args[c - signature], &inter) || comm_rank(args[c - signature], &rank)) return 0;
  const int root = r ? (int)args[r - signature] : 0;
  if (r && (inter ? root >= 0 || root == shared.proc_null : root != rank)) return 0;
  (inter && !strchr(signature, 'L') ? remote_size : comm_size)(args[c - signature], &length);
  return length;
}

int call_narrowed(void *function, const char *name_c, word a[MAX_ARGUMENTS]) {
  const char *signature = signature_of(name_c);
  const int length = array_length(signature, a);
  int *arrays = length ? calloc(4 * (size_t)length, sizeof *arrays) : NULL, *next = arrays;
  for (int i = 0; signature[i]; i++) {
    if (signature[i] == 'b' && a[i] == shared.in_place) i += 2;
    else if (signature[i] == 'n') a[i] = fit(a[i]);
    else if (strchr("NLD", signature[i]) && a[i] && length) {
      const int64_t *wide = (const int64_t *)a[i];
      a[i] = (word)next; // MPI refuses it if it is null.
      for (int k = 0; next && k < length; k++) {
        next[k] = fit(wide[k]);
        if (signature[i] == 'D' && next[k] != wide[k] && a[i - 1]) ((int *)a[i - 1])[k] = -1;
      }
      if (next) next += length;
    }
  }
  const int error = ((int (*)(word, ...))function)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11]);
  free(arrays);
  return error;
}
