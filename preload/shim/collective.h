// The slow path of the collectives, in all three forms.
#pragma once

#include "communicators.h"
#include "counters.h"
#include "examine.h"

// Makes MPI's own call. tally is where it counts, or null.
int pass(const struct hook *h, arguments a, struct call *call, struct tally *tally);

// Gives a call that has been examined to MPI, to the core, or part of it to each.
int route(enum reason why, const struct hook *h, arguments a, struct call *call);

INLINE int collective(const struct hook *h, arguments a) {
  struct call call;
  struct communicator *state = remembered(a[h->comm]);
  const word comm = a[h->comm] & shared.handle_mask;
  if (!(shared.engaged & 1u << index_of(h)) || nested || !comm || comm == shared.comm_null) {
    describe(&call, h, a);
    return pass(h, a, &call, NULL);
  }
  const int error = state ? 0 : look_up(comm, &state);
  if (error) return error;
  describe(&call, h, a);
  call.state = state;
  const enum reason why = examine(&call, h->kind);
  void *real = real_of(h);
  if (why == NO_REASON || why == DID_NOT_PAY || h->form == PERSISTENT || call.adacomp || !real) return route(why, h, a, &call);
  if (shared.counting) count_call(&shared.passed[index_of(h)][why], call.bytes);
  return call_with(real, h, a);
}
