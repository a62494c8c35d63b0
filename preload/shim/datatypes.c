#include "datatypes.h"

#include <pthread.h>
#include <stdlib.h>

#include "core.h"
#include "symbols.h"

unsigned long types_freed = 1; // An empty slot holds nothing.
_Thread_local struct cached_type cached_types[1 << CACHE_BITS];
static int key;

// MPI calls this before the handle can name another type.
static int forget(word type, int our_key, struct derived *derived, void *unused) {
  (void)type, (void)our_key, (void)unused;
  __atomic_add_fetch(&types_freed, 1, __ATOMIC_RELAXED);
  if (derived->core && core_is_running()) core_forget_type(derived->core);
  free(derived);
  return 0;
}

void start_datatypes(void) {
  shared.derived_of = derived_of;
  mpi()->type_create_keyval(decline_copy, forget, &key, NULL);
}

static struct derived *attribute_of(word type) {
  struct derived *derived;
  int found = 0;
  if (mpi()->type_get_attr(type, key, &derived, &found)) return NULL;
  if (found) return derived;
  derived = allocate(sizeof *derived);
  if (!mpi()->type_size(type, &derived->size) && !mpi()->type_set_attr(type, key, derived)) return derived;
  free(derived);
  return NULL;
}

struct derived *derived_of(word type) {
  struct cached_type *slot = cache_slot(type);
  if (holds(slot, type)) return slot->derived;

  // The other calls would report a bad type to the wrong communicator's error handler.
  int packed;
  if (mpi()->pack_size(0, type, shared.quiet_comm, &packed)) return NULL;

  // A second thread's attribute would delete the first's.
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  const unsigned long freed = __atomic_load_n(&types_freed, __ATOMIC_RELAXED);
  pthread_mutex_lock(&lock);
  struct derived *derived = attribute_of(type);
  pthread_mutex_unlock(&lock);
  if (derived) *slot = (struct cached_type){type, freed, derived->size, derived};
  return derived;
}
