// Running the steps of a plan that knows the hosts, with MPI's own messages on the private communicator. It waits in
// MPI_Waitall, so MPI makes progress and yields the core as in any call. Package byhost gives the messages' format.
#pragma once

#include "../runtime/shared.h"

#define VETO UINT64_MAX

// Where a block is.
struct slot {
  char *at;
  int64_t bytes;
};

// One run of a plan.
struct run {
  const struct call *call;
  const struct plan *plan;
  int varying;
  int64_t unit;   // The length of every block, or if lengths vary, of the longest that there is room for.
  uint64_t stamp; // It becomes VETO if any rank's differs.
  struct slot *slots;
  char *unused; // The rest of the scratch memory.
};

// Takes some of the scratch memory, aligned for any number.
static inline void *coll_run_take(struct run *run, size_t bytes) {
  char *taken = run->unused;
  run->unused += (bytes + 7) & ~(size_t)7;
  return taken;
}

// The tag on the private communicator under which a rank receives a plan's messages.
static inline int coll_run_tag(const struct communicator *state, int rank) { return state->by_host->first_tags[rank] + state->by_host->tag; }

// Does all the steps, once the inputs are in their slots. It returns MPI's error code.
int coll_run_steps(struct run *run);
