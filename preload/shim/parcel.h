// What the shim knows of parcels: their lengths, and that they start with a mark.
// internal/engine/parcel.go has the rest.
#pragma once

#include <stdlib.h>
#include <string.h>

#include "shared.h"

enum { SHORTEST_PARCEL = 61, MARK_BYTES = 16 };

// How far a length is from the next multiple of its step.
static inline int gap_after(int64_t length) { return length < SHORTEST_PARCEL ? 0 : -length & (length < 8192 ? 31 : 255); }

static inline int may_be_synchronous_parcel(int64_t length) { return gap_after(length) == 11; }

static inline int may_be_parcel(int64_t length) { return gap_after(length) == 3 || may_be_synchronous_parcel(length); }

// Memory for what travels.
static inline void *allocate_wire(int64_t bytes) { return or_abort(malloc(bytes + MARK_BYTES)); }

// The program may be given the memory next, and must not send the mark on.
static inline void free_wire(struct message *m) {
  if (!m->wire) return;
  explicit_bzero(m->wire, MARK_BYTES);
  free(m->wire);
  m->wire = NULL;
}
