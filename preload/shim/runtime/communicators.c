#include "communicators.h"

#include <stdlib.h>

#include "abi.h"
#include "core.h"
#include "memory.h"
#include "pmpi.h"

unsigned long rt_comms_freed;
_Thread_local struct cached_comm rt_comm_cache;
static int key;

void rt_comm_release(struct communicator *state) {
  if (!rt_count_add(&state->references, -1)) rt_memory_free(state->neighbors), free(state);
}

static int on_delete(word comm, int own_key, void *value, void *unused) {
  (void)comm, (void)own_key, (void)unused;
  struct communicator *state = value;
  rt_comm_drop_caches();
  if (rt_core_is_running()) rt_core_forget(state->core);
  state->freed = 1;
  rt_comm_release(state);
  return 0;
}

int rt_comm_attach(word comm, const struct communicator *same_group, struct communicator **state) {
  *state = rt_comm_retain(rt_core_attach(comm, same_group));
  return rt_pmpi()->Comm_set_attr(comm, key, *state);
}

// A second thread's attribute would delete the first's. The handle is valid, so no error handler runs.
static int attach_once(word comm, struct communicator **state) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  rt_lock(&mutex);
  int found = 0, error = rt_pmpi()->Comm_get_attr(comm, key, state, &found);
  if (!error && !found) error = rt_comm_attach(comm, NULL, state);
  rt_unlock(&mutex);
  return error;
}

int rt_comm_look_up(word comm, struct communicator **state) {
  comm &= shared.handle_mask;
  if ((*state = rt_comm_cached(comm)) || !comm || comm == rt_abi.comm_null) return 0;
  const unsigned long freed = __atomic_load_n(&rt_comms_freed, __ATOMIC_RELAXED);
  int found = 0, error = rt_pmpi()->Comm_get_attr(comm, key, state, &found);
  if (!error && !found) error = attach_once(comm, state);
  if (!error) rt_comm_cache = (struct cached_comm){freed, comm, *state};
  return error;
}

void rt_comms_start(void) { rt_pmpi()->Comm_create_keyval(rt_attribute_decline_copy, on_delete, &key, NULL); }
