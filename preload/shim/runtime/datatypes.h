// The sizes of datatypes. The common predefined ones are in a table. Any other gets an attribute,
// through which the shim hears when it is freed, and each thread caches a few of those. Where it is
// unsafe for MPI to tell the shim, nothing is cached.
#pragma once

#include "shared.h"

enum { TYPE_CACHE_BITS = 4 };

// An entry of the cache is valid until any type is freed.
extern HIDDEN unsigned long rt_types_freed;
extern HIDDEN _Thread_local struct cached_type {
  word type;
  unsigned long freed;
  int64_t size;
  struct derived *derived;
} rt_type_cache[1 << TYPE_CACHE_BITS];

static inline struct cached_type *rt_type_cache_slot(word type) { return &rt_type_cache[type * HASH_MULTIPLIER >> (64 - TYPE_CACHE_BITS)]; }

static inline int rt_type_is_in(const struct cached_type *slot, word type) {
  return slot->type == type && slot->freed == __atomic_load_n(&rt_types_freed, __ATOMIC_RELAXED);
}

// Returns the size of a type if it is predefined or in this thread's cache, and otherwise -1. It calls nothing.
static inline int64_t rt_type_cached_size(word type) {
  type &= shared.handle_mask;
  const int64_t size = type_slot(&shared, type)->size;
  if (size) return size;
  const struct cached_type *slot = rt_type_cache_slot(type);
  return rt_type_is_in(slot, type) ? slot->size : -1;
}

// Returns the size of a type that is not in the table, or -1 if MPI would refuse the type. It sets
// *derived to the type's attribute, or to null if there is no memory for one.
int64_t rt_type_look_up(word type, struct derived **derived);

// Returns the length of count elements, or -1 if MPI would refuse them. It may set *derived.
static inline int64_t rt_type_bytes(int64_t count, word type, struct derived **derived) {
  if (count <= 0) return count ? -1 : 0;
  type &= shared.handle_mask;
  int64_t size = type_slot(&shared, type)->size, bytes;
  if (!size && (size = rt_type_look_up(type, derived)) < 0) return -1;
  return __builtin_mul_overflow(count, size, &bytes) ? -1 : bytes;
}

// Whether a bound could apply to a side. A derived type may hold floats until the core has described it.
static inline int rt_side_may_hold_floats(const struct side *side) {
  if (side->derived) return !__atomic_load_n(&side->derived->holds_no_floats, __ATOMIC_RELAXED);
  return type_slot(&shared, side->type)->width != 0;
}

// The larger of two such lengths, or -1 if either is.
static inline int64_t rt_bytes_max(int64_t a, int64_t b) { return a < 0 || b < 0 ? -1 : a > b ? a : b; }

// It comes before the functions above.
void rt_types_start(void);
