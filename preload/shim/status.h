// Reading and changing an MPI_Status, which is given by its address.
#pragma once

#include "symbols.h"

static inline int *field_of(word status, int index) { return (int *)status + index; }
static inline int source_in(word status) { return *field_of(status, shared.status.source); }
static inline int tag_in(word status) { return *field_of(status, shared.status.tag); }
static inline int *error_in(word status) { return field_of(status, shared.status.error); }

// An element of an array of them.
static inline word status_in(word array, int i) { return array + (word)i * shared.status.ints * sizeof(int); }

// Every MPI keeps the count in bytes, whatever the type of the receive.
static inline int64_t bytes_in(word status) {
  int64_t bytes = 0;
  mpi()->get_elements(status, shared.byte_type, &bytes);
  return bytes;
}

static inline int is_cancelled(word status) {
  int cancelled = 0;
  mpi()->test_cancelled(status, &cancelled);
  return cancelled;
}

static inline void set_status(word status, int source, int tag, int64_t bytes) {
  *field_of(status, shared.status.source) = source;
  *field_of(status, shared.status.tag) = tag;
  mpi()->set_elements(status, shared.byte_type, bytes);
  mpi()->set_cancelled(status, 0);
}
