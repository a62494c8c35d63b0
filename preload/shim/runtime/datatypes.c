#include "datatypes.h"

#include <search.h>
#include <stdlib.h>

#include "core.h"
#include "lock.h"
#include "pmpi.h"

unsigned long rt_types_freed = 1; // Not zero, so that an empty slot is not valid.
_Thread_local struct cached_type rt_type_cache[1 << TYPE_CACHE_BITS];
static int key;

static void forget(struct derived *derived) {
  if (derived && derived->core && rt_core_is_running()) rt_core_forget_type(derived->core);
  free(derived);
}

// MPI calls this before the handle can name another type.
static int on_delete(word type, int own_key, void *value, void *unused) {
  (void)type, (void)own_key, (void)unused;
  __atomic_add_fetch(&rt_types_freed, 1, __ATOMIC_RELAXED);
  return forget(value), 0;
}

static int compare_handles(const void *a, const void *b) {
  const word x = ((const struct derived *)a)->type, y = ((const struct derived *)b)->type;
  return (x > y) - (x < y);
}

// Where the attribute has no callback, its value is kept until MPI gives the handle to another type.
// *dead is set to the value that this one replaces. It returns 0 if memory is short.
static int keep_by_handle(struct derived *derived, struct derived **dead) {
  static void *tree;
  struct derived **node = tsearch(derived, &tree, compare_handles);
  if (node && *node != derived) *dead = *node, *node = derived;
  return node != NULL;
}

static struct derived *attribute_of(word type, struct derived **dead) {
  struct derived *derived;
  int found = 0;
  if (rt_pmpi()->Type_get_attr(type, key, &derived, &found)) return NULL;
  if (found || !(derived = calloc(1, sizeof *derived))) return derived;
  derived->type = type;
  const int kept = shared.types_unheard;
  if (kept && !keep_by_handle(derived, dead)) return free(derived), NULL;
  if (!rt_pmpi()->Type_set_attr(type, key, derived)) return derived;
  if (!kept) free(derived);
  return NULL;
}

int64_t rt_type_look_up(word type, struct derived **derived) {
  struct cached_type *slot = rt_type_cache_slot(type);
  if (rt_type_is_in(slot, type)) return *derived = slot->derived, slot->size;

  // MPI_Pack_size comes first because it takes a communicator, to which it reports a bad type.
  int packed;
  int64_t size;
  if (rt_pmpi()->Pack_size(0, type, shared.quiet_comm, &packed) || rt_pmpi()->Type_size_x(type, &size)) return -1;

  // A second thread's attribute would delete the first's.
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  const unsigned long freed = __atomic_load_n(&rt_types_freed, __ATOMIC_RELAXED);
  struct derived *dead = NULL;
  rt_lock(&mutex);
  *derived = attribute_of(type, &dead);
  rt_unlock(&mutex);
  forget(dead);
  if (*derived && !shared.types_unheard) *slot = (struct cached_type){type, freed, size, *derived};
  return size;
}

static struct derived *derived_of(word type) {
  struct derived *derived = NULL;
  return rt_type_look_up(type, &derived), derived;
}

void rt_types_start(void) {
  shared.derived_of = derived_of;
  rt_pmpi()->Type_create_keyval(rt_attribute_decline_copy, shared.types_unheard ? NULL : on_delete, &key, NULL);
}
