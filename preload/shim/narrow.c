#include "narrow.h"

#include <stdlib.h>

#include "neighbors.h"
#include "symbols.h"

// MPI refuses the count that this gives for one that is too large.
static int fit(int64_t count) { return count == (int)count ? count : -1; }

// The length of the call's arrays on this rank, or 0 where they are not significant.
static int array_length(const struct hook *h, const arguments a) {
  const word comm = a[h->comm];
  int inter, rank, length = 0;
  if (mpi()->comm_test_inter(comm, &inter) || mpi()->comm_rank(comm, &rank)) return 0;
  const int root = a[h->root];
  if (h->root && (inter ? root >= 0 || root == shared.proc_null : root != rank)) return 0;
  if (inter && h->kind != REDUCE_SCATTER) mpi()->comm_remote_size(comm, &length);
  else mpi()->comm_size(comm, &length);
  return length;
}

struct lengths {
  size_t send, recv;
};

static struct lengths array_lengths(const struct hook *h, const arguments a) {
  if (!h->send.counts && !h->recv.counts) return (struct lengths){0};
  if (!among_neighbors(h->kind)) {
    const int length = array_length(h, a);
    return (struct lengths){length, length};
  }
  struct neighbors *n = read_neighbors(a[h->comm]);
  const struct lengths degrees = {n ? n->sends : 0, n ? n->receives : 0};
  free(n);
  return degrees;
}

// arrays has room for two of the given length. Both forms of Neighbor_alltoallw have wide offsets.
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

void *narrow(const struct hook *h, arguments a) {
  const struct lengths n = array_lengths(h, a);
  int *arrays = n.send + n.recv ? allocate(2 * (n.send + n.recv) * sizeof *arrays) : NULL;
  narrow_side(h, &h->send, a, arrays, n.send);
  narrow_side(h, &h->recv, a, arrays ? arrays + 2 * n.send : NULL, n.recv);
  a[h->target_count] = fit(a[h->target_count]);
  return arrays;
}
