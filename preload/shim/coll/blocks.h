// A call's buffers as the blocks of a plan that knows the hosts.
#pragma once

#include "steps.h"

// Some of a rank's blocks: parts of one side of the call.
struct blocks {
  struct side *side; // Null if there are none.
  int first, count;  // Of the parts.
  int has_parts;     // The side has one for each rank.
  int own;           // The part that is in place already, or -1.
};

// Finds what a rank gives and gets. It returns 0 if MPI would refuse the buffers.
int coll_blocks_find(struct call *call, enum pattern pattern, struct blocks *in, struct blocks *out);

// The length of the longest block.
int64_t coll_blocks_longest(const struct call *call, const struct blocks *b);

// These put the inputs in a run's first slots, and its results in the program's memory. They return MPI's error code.
// If the run is to change its inputs, it gets copies.
int coll_blocks_load(struct run *run, const struct blocks *in, int copies);
int coll_blocks_store(const struct run *run, const struct blocks *out);
