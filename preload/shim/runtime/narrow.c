#include "narrow.h"

#include "abi.h"
#include "memory.h"
#include "pmpi.h"
#include "topology.h"

// A count that is too large becomes -1, which MPI refuses with its own error.
static int fit(int64_t count) { return count == (int)count ? count : -1; }

// The length of the call's arrays on this rank, or 0 where they are not significant.
static int array_length(const struct hook *h, const arguments a) {
  const word comm = a[h->comm];
  int inter, rank, length = 0;
  if (rt_pmpi()->Comm_test_inter(comm, &inter) || rt_pmpi()->Comm_rank(comm, &rank)) return 0;
  const int root = a[h->root];
  if (h->root && (inter ? root >= 0 || root == rt_abi.proc_null : root != rank)) return 0;
  if (inter && h->kind != REDUCE_SCATTER) rt_pmpi()->Comm_remote_size(comm, &length);
  else rt_pmpi()->Comm_size(comm, &length);
  return length;
}

struct lengths {
  size_t send, recv;
};

static struct lengths array_lengths(const struct hook *h, const arguments a) {
  if (!h->send.counts && !h->recv.counts) return (struct lengths){0};
  if (!rt_kind_is_neighbor(h->kind)) {
    const int length = array_length(h, a);
    return (struct lengths){length, length};
  }
  struct neighbors *n = rt_topology_read(a[h->comm]);
  const struct lengths degrees = {n ? n->sends : 0, n ? n->receives : 0};
  rt_memory_free(n);
  return degrees;
}

// arrays has room for length counts and as many offsets. Both forms of Neighbor_alltoallw have wide offsets.
static void narrow_side(const struct hook *h, const struct side_at *side, arguments a, int *arrays, int length) {
  a[side->count] = fit(a[side->count]);
  const int64_t *counts = (const int64_t *)a[side->counts], *offsets = h->kind == NEIGHBOR_ALLTOALLW ? NULL : (const int64_t *)a[side->offsets];
  if (!length || !counts || a[side->buffer] == shared.in_place) return;
  for (int i = 0; i < length; i++) {
    const int placed = !offsets || offsets[i] == (int)offsets[i];
    arrays[i] = placed ? fit(counts[i]) : -1;
    arrays[length + i] = offsets ? fit(offsets[i]) : 0;
  }
  a[side->counts] = (word)arrays;
  if (offsets) a[side->offsets] = (word)(arrays + length);
}

void *rt_narrow_arguments(const struct hook *h, arguments a) {
  rt_abi_identify(); // A program that uses sessions has not called MPI_Init.
  const struct lengths n = array_lengths(h, a);
  int *arrays = n.send + n.recv ? rt_memory_require(2 * (n.send + n.recv) * sizeof *arrays) : NULL;
  narrow_side(h, &h->send, a, arrays, n.send);
  narrow_side(h, &h->recv, a, arrays ? arrays + 2 * n.send : NULL, n.recv);
  a[h->target_count] = fit(a[h->target_count]);
  return arrays;
}
