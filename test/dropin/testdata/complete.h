// Completes a set of requests in each of the ways that MPI has, and checks what each way reports.
#pragma once
#include "check.h"

enum Way { WAIT, WAITALL, WAITANY, WAITSOME, TEST, TEST_ONE, TESTALL, TESTANY, TESTSOME, GET_STATUS, WAYS };
enum { MAX_REQUESTS = 48 };

// MPICH up to 5.0, and its kin, take their own inactive persistent collectives for active ones, and fail a Testall of active ones.
#ifdef OPEN_MPI
enum { LIKE_MPICH = 0 };
#else
enum { LIKE_MPICH = 1 };
#endif

typedef struct Set {
  int n;
  MPI_Request requests[MAX_REQUESTS]; // Some may be null, or inactive.
  int active[MAX_REQUESTS], persistent[MAX_REQUESTS];
  int ignore_statuses;
  // Is called as soon as MPI has said that a request is complete. The status is null if ignored.
  void (*on_completion)(struct Set *, int i, const MPI_Status *);
} Set;

#define MUST(call) CHECK((call) == MPI_SUCCESS, "%s failed", #call)

static void completed(Set *set, int i, const MPI_Status *status) {
  CHECK(i >= 0 && i < set->n && set->active[i], "request %d was reported complete, but is not active", i);
  set->active[i] = 0;
  set->on_completion(set, i, set->ignore_statuses ? NULL : status);
}

// Makes one call of the given way. Those that take one request take the i-th.
static void attempt(Set *set, enum Way way, int i) {
  MPI_Status statuses[MAX_REQUESTS];
  MPI_Status *one = set->ignore_statuses ? MPI_STATUS_IGNORE : statuses, *many = set->ignore_statuses ? MPI_STATUSES_IGNORE : statuses;
  MPI_Request *requests = set->requests, before = requests[i];
  int n = set->n, done = 1, count = 1, which[MAX_REQUESTS] = {i};
  switch (way) {
  case WAIT: MUST(MPI_Wait(&requests[i], one)); break;
  case WAITALL: MUST(MPI_Waitall(n, requests, many)); break;
  case WAITANY: MUST(MPI_Waitany(n, requests, which, one)); break;
  case WAITSOME: MUST(MPI_Waitsome(n, requests, &count, which, many)); break;
  case TESTALL: MUST(MPI_Testall(n, requests, &done, many)); break;
  case TESTANY: MUST(MPI_Testany(n, requests, which, &done, one)); break;
  case TESTSOME: MUST(MPI_Testsome(n, requests, &count, which, many)); break;
  case GET_STATUS: MUST(MPI_Request_get_status(before, &done, one)); break;
  default: MUST(MPI_Test(&requests[i], &done, one));
  }
  if (!done) {
    CHECK(requests[i] == before, "a test that found nothing changed request %d", i);
  } else if (way == WAITALL || way == TESTALL) {
    for (int k = 0; k < n; k++)
      if (set->active[k]) completed(set, k, &statuses[k]);
  } else {
    CHECK(count != MPI_UNDEFINED && (count || way == TESTSOME), "the count of completed requests is %d", count);
    for (int k = 0; k < count; k++) completed(set, which[k], &statuses[k]);
  }
  if (done && way == GET_STATUS) {
    MUST(MPI_Test(&requests[i], &done, MPI_STATUS_IGNORE));
    CHECK(done, "request %d was complete, and is no longer", i);
  }
}

// The first active request from the i-th on, going round, or -1.
static int next_active(const Set *set, int i) {
  for (int k = 0; k < set->n; k++)
    if (set->active[(i + k) % set->n]) return (i + k) % set->n;
  return -1;
}

// Completes all the active requests, starting at the i-th.
static void complete(Set *set, enum Way way, int i) {
  MPI_Request before[MAX_REQUESTS];
  memcpy(before, set->requests, sizeof before);
  for (int k = 0; k < set->n && LIKE_MPICH; k++)
    if (way == TESTALL && set->persistent[k]) way = TESTSOME;
  for (; (i = next_active(set, i)) >= 0; i += way == TEST) {
    for (int k = 0; k < set->n && LIKE_MPICH; k++)
      if (!set->active[k]) set->requests[k] = MPI_REQUEST_NULL;
    attempt(set, way, i);
  }
  for (int k = 0; k < set->n && LIKE_MPICH; k++)
    if (set->persistent[k] && set->requests[k] == MPI_REQUEST_NULL) set->requests[k] = before[k];
  for (int k = 0; k < set->n; k++)
    CHECK(set->requests[k] == (set->persistent[k] ? before[k] : MPI_REQUEST_NULL), "way %d left the wrong handle in request %d", way, k);
  if (LIKE_MPICH) return;
  int index;
  MUST(MPI_Waitany(set->n, set->requests, &index, MPI_STATUS_IGNORE));
  CHECK(index == MPI_UNDEFINED, "after way %d, request %d is still active", way, index);
}
