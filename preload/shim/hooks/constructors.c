// The calls that make and free communicators.
#include "../coll/matching.h"
#include "../runtime/core.h"
#include "slow.h"

// All ranks of a new communicator are in the call that makes it, so they can agree on its context here.
// A non-blocking collective on it could not wait for them, nor one that only some ranks give to the core.
// Where the settings allow neither, they agree in the first call that the core makes.
static int introduce(word comm, const struct communicator *same_group) {
  struct communicator *state;
  const int error = rt_comm_attach(comm, same_group, &state);
  if (error || state->obstacle != NO_REASON || state->one_host) return error;
  rt_core_agree(state);
  if (!same_group) coll_matching_learn(state);
  return 0;
}

void hook_comms_start(void) {
  if (shared.may_pay) introduce(rt_abi.comm_world, NULL);
}

// Returns the communicator that a constructor made, or 0 if the shim has nothing to do for it.
static word made_by(const struct hook *h, const arguments a, int error) {
  if (error || !shared.engaged || rt_go_is_entered()) return 0;
  const word comm = rt_handle_load(a[h->made], 0);
  return comm == rt_abi.comm_null ? 0 : comm;
}

int hook_comm_construct(const struct hook *h, arguments a) {
  int error = rt_call_mpi(h, a);
  const word comm = shared.agrees_early ? made_by(h, a, error) : 0;
  struct communicator *parent = NULL;
  if (!comm || (h->same_group && (error = rt_comm_look_up(a[h->comm], &parent)))) return error;
  return introduce(comm, parent);
}

// ROMIO calls the names that the shim defines, on communicators that it makes for itself. They carry a
// file's contents and ROMIO's own records, for which no bound is meant, so all calls on them go to MPI.
int hook_comm_construct_for_mpi(const struct hook *h, arguments a) {
  int error = rt_call_mpi(h, a);
  const word comm = made_by(h, a, error);
  struct communicator *state;
  if (comm && !(error = rt_comm_attach(comm, NULL, &state))) state->obstacle = OTHER, state->remote = NULL, state->by_host = NULL;
  return error;
}

// A callback of the program's may have used the communicator, and so cached it, after MPI deleted the shim's attribute.
int hook_comm_free(const struct hook *h, arguments a) {
  const int error = rt_call_mpi(h, a);
  rt_comm_drop_caches();
  return error;
}

// MPI waits for a communicator's requests to be freed, and only the shim can free those of detached sends.
int hook_comm_disconnect(const struct hook *h, arguments a) {
  if (a[1]) rt_copies_wait_on(rt_handle_load(a[1], 0));
  return hook_comm_free(h, a);
}
