// Counting, for the report, the calls that are not compressed.
#pragma once

#include "shared.h"

static inline void add(int64_t *sum, int64_t amount) {
  if (shared.threaded) __atomic_add_fetch(sum, amount, __ATOMIC_RELAXED);
  else *sum += amount;
}

static inline void count_call(struct tally *tally, int64_t bytes) {
  add(&tally->calls, 1);
  if (bytes > 0) add(&tally->bytes, bytes);
}
