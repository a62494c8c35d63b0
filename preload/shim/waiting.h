// MPI's part in the calls that complete requests.
#pragma once

#include "hook.h"

// The arguments of any of them. Those that it lacks are null.
struct completion {
  enum reach reach;
  int keeps; // The requests stay as they are.
  int count;
  word requests, statuses;
  int *done; // Null if it waits, or reaches SOME.
  int *index, *completed, *indices;
  int waits;
  const struct hook *hook; // Null for a wait of our own.
};

// Moves on the requests that only we can end, if there are any.
int made_progress(void);

// Makes the call, and moves our own requests on meanwhile.
int ask_mpi(const struct completion *c);
