// The sizes of datatypes. The common predefined ones are in a table. Any other gets an
// attribute, through which we hear that it is freed, and each thread caches a few of those.
#pragma once

#include "shared.h"

enum { CACHE_BITS = 4 };

#pragma GCC visibility push(hidden)

extern unsigned long types_freed;
extern _Thread_local struct cached_type {
  word type;
  unsigned long freed; // The entry holds until another type is.
  int64_t size;
  struct derived *derived;
} cached_types[1 << CACHE_BITS];

#pragma GCC visibility pop

static inline struct cached_type *cache_slot(word type) { return &cached_types[type * 0x9e3779b97f4a7c15u >> (64 - CACHE_BITS)]; }

static inline int holds(const struct cached_type *slot, word type) {
  return slot->type == type && slot->freed == __atomic_load_n(&types_freed, __ATOMIC_RELAXED);
}

// The size of a type if this thread has it at hand, or else -1. It calls nothing.
static inline int64_t size_at_hand(word type) {
  type &= shared.handle_mask;
  const int64_t size = type_slot(&shared, type)->size;
  if (size) return size;
  const struct cached_type *slot = cache_slot(type);
  return holds(slot, type) ? slot->size : -1;
}

// For a type that is not in the table. It is null if MPI would refuse the type.
struct derived *derived_of(word type);

// The length of count elements, or -1 if MPI would refuse them. It may set *derived.
static inline int64_t bytes_of(int64_t count, word type, struct derived **derived) {
  if (count <= 0) return count ? -1 : 0;
  type &= shared.handle_mask;
  int64_t size = type_slot(&shared, type)->size, bytes;
  if (!size && !(*derived = derived_of(type))) return -1;
  return __builtin_mul_overflow(count, size ? size : (*derived)->size, &bytes) ? -1 : bytes;
}

// The larger of two such lengths.
static inline int64_t larger(int64_t a, int64_t b) { return a < 0 || b < 0 ? -1 : a > b ? a : b; }

void start_datatypes(void);
