// A program that finds a name in the shim takes it that its MPI has that function. These serve where it
// does not. MPI_Request_get_status cannot tell an inactive persistent request from one that has completed,
// so the "any" and "some" forms report such a request, where MPI 4.1 passes over it.
#include "slow.h"

int hook_fallback_get_status_all(int count, word requests, word done, word statuses) {
  int error = 0, *flag = (int *)done;
  rt_abi_identify();
  *flag = 1;
  for (int i = 0; i < count && *flag && !error; i++) error = rt_pmpi()->Request_get_status(rt_handle_load(requests, i), flag, rt_status_address(statuses, i));
  return error;
}

// Finds up to limit requests that have completed. *found is MPI_UNDEFINED if all are null.
static int find_completed(int count, word requests, int limit, int *found, int *indices, word statuses) {
  int error = 0, active = 0;
  rt_abi_identify();
  *found = 0;
  for (int i = 0, done = 0; i < count && *found < limit && !error; i++) {
    if (rt_handle_load(requests, i) == rt_abi.request_null) continue;
    active = 1, error = rt_pmpi()->Request_get_status(rt_handle_load(requests, i), &done, rt_status_address(statuses, *found));
    if (done) indices[(*found)++] = i;
  }
  if (!active) *found = rt_abi.undefined;
  return error;
}

int hook_fallback_get_status_any(int count, word requests, word index, word done, word status) {
  int found;
  const int error = find_completed(count, requests, 1, &found, (int *)index, status);
  if (found != 1) *(int *)index = rt_abi.undefined;
  *(int *)done = found != 0;
  return found == rt_abi.undefined ? rt_pmpi()->Request_get_status(rt_abi.request_null, (int *)done, status) : error;
}

int hook_fallback_get_status_some(int count, word requests, word completed, word indices, word statuses) {
  return find_completed(count, requests, count, (int *)completed, (int *)indices, statuses);
}

int hook_fallback_is_complete(word request) {
  struct status unused;
  int done = 0;
  rt_pmpi()->Request_get_status(request, &done, (word)&unused);
  return done;
}
