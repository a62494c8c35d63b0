#include "transfer.h"

#include "core.h"
#include "parcel.h"

int open_buffer(struct message *m, enum errand open) {
  struct derived *derived = m->side.derived;
  if (!derived || m->core) return 1;
  if (__atomic_load_n(&derived->dense, __ATOMIC_ACQUIRE) && m->side.buffer) m->width = derived->width;
  else if (!core_run(open, m)) return 0;
  m->side.derived = NULL;
  return 1;
}

void close_buffer(struct message *m) {
  if (m->core) core_run(CLOSE, m);
  free_wire(m);
}
