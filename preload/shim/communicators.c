#include "communicators.h"

#include <stdlib.h>

#include "core.h"
#include "neighbors.h"
#include "process.h"
#include "slow.h"
#include "symbols.h"

unsigned long communicators_freed;
_Thread_local struct last_communicator last_communicator;
static int key;

void let_go(struct communicator *state) {
  if (change(&state->holders, -1)) return;
  if (state->error_handler) mpi()->errhandler_free(&state->error_handler);
  free(state->neighbors), free(state);
}

// MPI calls this as it frees a communicator that has our attribute.
static int forget(word comm, int our_key, struct communicator *state, void *unused) {
  (void)our_key, (void)unused;
  __atomic_add_fetch(&communicators_freed, 1, __ATOMIC_RELAXED);
  if (core_is_running()) core_forget(state->core);
  if (count_of(&state->holders) > 1 && core_is_running()) mpi()->comm_get_errhandler(comm & shared.handle_mask, &state->error_handler);
  state->freed = 1;
  let_go(state);
  return 0;
}

int raise_on(const struct communicator *state, int error) {
  word substitute = 0;
  if (!state->freed) mpi()->comm_call_errhandler(state->handle, error);
  else if (state->error_handler && !mpi()->comm_split(shared.comm_self, 0, 0, &substitute)) {
    mpi()->comm_set_errhandler(substitute, state->error_handler);
    mpi()->comm_call_errhandler(substitute, error);
    mpi()->comm_free(&substitute);
  }
  return error;
}

static int attach(word comm, const struct communicator *same_group, struct communicator **state) {
  *state = hold(core_attach(comm, same_group));
  return mpi()->comm_set_attr(comm, key, *state);
}

// A second thread's attribute would delete the first's.
static int attach_once(word comm, struct communicator **state) {
  static pthread_mutex_t mutex = UNLOCKED;
  lock(&mutex);
  int found = 0, error = mpi()->comm_get_attr(comm, key, state, &found);
  if (!error && !found) error = attach(comm, NULL, state);
  unlock(&mutex);
  return error;
}

int look_up(word comm, struct communicator **state) {
  const unsigned long freed = __atomic_load_n(&communicators_freed, __ATOMIC_RELAXED);
  int found = 0, error = mpi()->comm_get_attr(comm, key, state, &found);
  if (!error && !found) error = attach_once(comm, state);
  if (!error) last_communicator = (struct last_communicator){freed, comm, *state};
  return error;
}

// The ranks of a new communicator are all here, so they can agree on its context without
// waiting for more than they have. A non-blocking call could not.
static int introduce(word comm, const struct communicator *same_group) {
  struct communicator *state;
  const int error = attach(comm, same_group, &state);
  if (error || state->obstacle != NO_REASON || state->one_host) return error;
  core_agree(state);
  if (!same_group) learn_matching(state);
  return 0;
}

void start_communicators(void) {
  mpi()->comm_create_keyval(decline_copy, forget, &key, NULL);
  if (shared.may_pay) introduce(shared.comm_world, NULL);
}

// ROMIO calls the names that we define, on communicators that it makes. What it moves is a
// file's contents and its own records, which no bound is meant for.
static _Thread_local int opening_file;

int open_file(const struct hook *h, arguments a) {
  opening_file++;
  const int error = call_mpi(h, a, NULL);
  opening_file--;
  return error;
}

static int serves_file(word comm) {
  struct communicator *state;
  int found = 0;
  return opening_file || (!mpi()->comm_get_attr(comm, key, &state, &found) && found && state->of_file);
}

static int leave_to_mpi(word comm) {
  struct communicator *state;
  const int error = attach(comm, NULL, &state);
  state->of_file = 1, state->obstacle = OTHER, state->remote = NULL;
  return error;
}

int construct(const struct hook *h, arguments a) {
  int error = call_mpi(h, a, NULL);
  if (error || !shared.may_pay || in_go() || handle_at(a[h->made]) == shared.comm_null) return error;
  if (serves_file(a[h->comm] & shared.handle_mask)) return leave_to_mpi(handle_at(a[h->made]));
  if (nested) return 0;
  struct communicator *parent = NULL;
  if (h->same_group && (error = look_up(a[h->comm] & shared.handle_mask, &parent))) return error;
  return introduce(handle_at(a[h->made]), parent);
}

// A callback of the program's may have used the communicator after MPI deleted our attribute.
int destruct(const struct hook *h, arguments a) {
  const int error = call_mpi(h, a, NULL);
  __atomic_add_fetch(&communicators_freed, 1, __ATOMIC_RELAXED);
  return error;
}
