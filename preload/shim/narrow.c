#include "narrow.h"

#include "symbols.h"

// MPI refuses the count that this gives for one that is too large.
static int fit(int64_t count) { return count == (int)count ? count : -1; }

// The length of the call's arrays on this rank, or 0 where they are not significant.
static int array_length(const struct hook *h, const arguments a) {
  const word comm = a[h->comm];
  int inter, rank, length = 0;
  if (!h->send.counts && !h->recv.counts) return 0;
  if (mpi()->comm_test_inter(comm, &inter) || mpi()->comm_rank(comm, &rank)) return 0;
  const int root = a[h->root];
  if (h->root && (inter ? root >= 0 || root == shared.proc_null : root != rank)) return 0;
  if (inter && h->kind != REDUCE_SCATTER) mpi()->comm_remote_size(comm, &length);
  else mpi()->comm_size(comm, &length);
  return length;
}

// arrays has room for two of the given length.
static void narrow_side(const struct side_at *side, arguments a, int *arrays, int length) {
  a[side->count] = fit(a[side->count]);
  const int64_t *counts = (const int64_t *)a[side->counts], *offsets = (const int64_t *)a[side->offsets];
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
  const int length = array_length(h, a);
  int *arrays = length ? allocate(4 * (size_t)length * sizeof *arrays) : NULL;
  narrow_side(&h->send, a, arrays, length);
  narrow_side(&h->recv, a, arrays ? arrays + 2 * length : NULL, length);
  return arrays;
}
