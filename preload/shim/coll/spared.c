#include "spared.h"

#include "../runtime/pmpi.h"
#include "collective.h"

struct excess coll_spared_read(void) {
  struct socket_totals t;
  shared.sockets->count(&t, NULL);
  return (struct excess){.bytes = t.plain + SEGMENT_BYTES * (t.segments + t.spared_segments), .messages = t.writes};
}

// The calls of a class differ in length, so each one's own least bytes are left out.
void coll_spared_measure(struct route *route, struct call *call, struct excess before) {
  const struct excess after = coll_spared_read();
  if (!after.messages) return; // The sockets do not see this rank's traffic.
  struct excess *e = &route->excess[route->planned];
  e->calls++;
  e->bytes += after.bytes - before.bytes - (call->index == BARRIER_CALL ? 0 : coll_call_load(call, call->kind).crossing);
  e->messages += after.messages - before.messages;
}

int coll_spared_barrier(word comm) {
  if (!shared.counting) return rt_pmpi()->Barrier(comm);
  const struct excess before = coll_spared_read();
  const int error = rt_pmpi()->Barrier(comm);
  const struct excess after = coll_spared_read();
  rt_counter_add(&shared.by_host_spared_bytes, before.bytes - after.bytes);
  rt_counter_add(&shared.by_host_spared_messages, (before.messages - after.messages) * SPARED_UNIT);
  return error;
}

void coll_spared_count(const struct route *route) {
  const struct excess *usual = &route->excess[0], *planned = &route->excess[1];
  if (!usual->calls || !planned->calls) return;
  rt_counter_add(&shared.by_host_spared_bytes, usual->bytes / usual->calls - planned->bytes / planned->calls);
  rt_counter_add(&shared.by_host_spared_messages, usual->messages * SPARED_UNIT / usual->calls - planned->messages * SPARED_UNIT / planned->calls);
}
