// What the shim and the core share of the collectives that know the hosts. Package byhost makes their plans and picks
// their routes, and the shim runs the plans. So a call enters Go only when its route runs out or its root changes.
#ifndef SKEIN_BY_HOST_H
#define SKEIN_BY_HOST_H

#include <stdint.h>

#include "constants.h"

// A Barrier's bit in shared.engaged, and its place among the calls.
enum { BARRIER_CALL = CALLS };

// The number of operators that plans apply. The first is MPI_SUM.
enum { OPERATORS = 10 };

// A byhost.Step.
struct step {
  int32_t peer, first, count, second;
  uint8_t action;
};

// A byhost.Plan, whose arrays the core has pinned.
struct plan {
  const struct step *steps;
  const int32_t *lists, *out;
  int32_t length, inputs, outputs, slots;
  int32_t root;
};

// Programs such as ScaLAPACK change the root with every call, and entering Go would take longer than the call.
enum { ROUTE_PLANS = 16 };

// A byhost.Class. It has no padding, and its unit is never 0.
struct call_class {
  int32_t unit;
  uint8_t call, pattern, varying, ordered;
  uint16_t size, width;
};

// A call may spare a fraction of a message, so shared.by_host_spared_messages is in fixed point, where this stands for 1.
enum { SPARED_UNIT = 256 };

// What a rank's sockets sent to other hosts in some timed calls, beyond the least that those calls had to send.
struct excess {
  int64_t calls, bytes, messages;
};

// A byhost.Route. All ranks count its calls down together.
struct route {
  struct call_class of;
  int32_t calls, unit;
  uint8_t planned, timed;
  int64_t elapsed;
  struct plan *plans; // ROUTE_PLANS of them, once it has been planned. That of a root is at the root modulo their number.
  struct excess excess[2]; // On the usual route, and by the plan. The shim keeps them for the report.
};

// A communicator's routes are in a hash table, which takes no more classes once it is three quarters full. A program may
// sum vectors of very many lengths, each of which is a class, so those get only a share.
enum { ROUTE_BITS = 7, MOST_ROUTES = 3 << ROUTE_BITS >> 2, MOST_ORDERED_ROUTES = MOST_ROUTES / 2 };

struct by_host {
  struct route routes[1 << ROUTE_BITS];
  int classes, ordered_classes;
  const int32_t *first_tags; // By rank. It receives a plan's messages under this tag plus tag.
  int tag;
  char *scratch; // It has room for any run of a route that is planned.
};

#endif
