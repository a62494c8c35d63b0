// Deciding whether a call that is not plainly small goes to the core.
#include "shim.h"

#include <stdlib.h>

unsigned long generation = 1;
_Thread_local struct last_communicator last;

// MPI_COMM_NULL_COPY_FN, which differs between ABIs.
int decline_copy(word comm, int key, void *unused, void *state, void *copy, int *copied) {
  (void)comm, (void)key, (void)unused, (void)state, (void)copy;
  return *copied = 0;
}

// MPI calls this as it frees a communicator that has our attribute.
int forget(word comm, int key, struct communicator *state, void *unused) {
  (void)comm, (void)key, (void)unused;
  __atomic_add_fetch(&generation, 1, __ATOMIC_RELAXED);
  if (started) {
    struct visit v;
    enter_go(&v);
    core.forget(state->core);
    leave_go(&v);
  }
  free(state);
  return 0;
}

// An invalid handle gives MPI's error, which has then been through the error handler.
static int look_up(struct call *call) {
  if ((call->state = remembered(call->comm))) return 0;
  const unsigned long now = __atomic_load_n(&generation, __ATOMIC_RELAXED);
  int found = 0;
  struct communicator *state;
  call->error = shared.get_attr(call->comm, shared.key, &state, &found);
  if (!call->error && found) last = (struct last_communicator){now, call->comm, call->state = state};
  return call->error;
}

// MPI_Type_size would report a bad type to the wrong communicator's error handler.
int64_t unlisted_size(word type) {
  int packed;
  int64_t size;
  return shared.pack_size(0, type, shared.quiet_comm, &packed) || shared.type_size(type, &size) ? -1 : size;
}

// The size that the threshold applies to, or -1 if only the core can say.
static int64_t whole_size(const struct call *call) {
  const struct side *r = &call->recv;
  switch (call->kind) {
  case ALLREDUCE: case REDUCE: case BCAST: case GATHER: case SCATTER:
    return call->bytes;
  case ALLTOALLV: case GATHERV: case SCATTERV:
    return -1;
  default:
    return r->varying ? bytes_of_all(call->state, r->counts, call->wide, r->type) : call->bytes * call->state->size;
  }
}

enum next route(struct call *call) {
  call->comm &= shared.handle_mask;
  call->op &= shared.handle_mask;
  if (!call->comm || call->comm == shared.comm_null) return CALL_MPI;
  if (look_up(call)) return RETURN;
  if (call->state && !shared.watching) {
    if (call->state->passes || (call->kind <= REDUCE_SCATTER && call->op != shared.sum)) return CALL_MPI;
    const int64_t bytes = whole_size(call);
    if (bytes >= 0 && bytes < shared.min_bytes) return CALL_MPI;
    uint32_t *lease = lease_for(call->state, call->kind, bytes);
    if (*lease) return --*lease, CALL_MPI;
  }
  struct visit v;
  enter_go(&v);
  enum next next = core.begin(call);
  leave_go(&v);
  return next;
}

int finish(struct call *call, enum next next, int error) {
  nested--;
  if (next == CALL_MPI_THEN_END) {
    struct visit v;
    enter_go(&v);
    core.end(call);
    leave_go(&v);
  }
  return error;
}
