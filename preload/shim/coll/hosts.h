// Routing a blocking collective to a plan in which a host's ranks meet first. Package byhost describes the plans.
#pragma once

#include "../runtime/hook.h"

static inline int coll_hosts_may_take(const struct hook *h, const struct communicator *state) {
  return h->form == BLOCKING && h->kind != REDUCE_SCATTER && !rt_kind_is_neighbor(h->kind) && state->by_host;
}

typedef int usual_route(const struct hook *h, arguments a, struct call *call);

// Makes a call that has its size and a valid root, or a Barrier, by a plan or else by the function usual. If a plan
// made it and there is a report, it calls count.
int coll_hosts_route(const struct hook *h, arguments a, struct call *call, usual_route *usual, void (*count)(struct call *));
