// What we know of the program's communicators. It is kept in an attribute.
#pragma once

#include "lock.h"
#include "shared.h"

#pragma GCC visibility push(hidden)

// Each thread remembers its last communicator until any is freed.
extern unsigned long communicators_freed;
extern _Thread_local struct last_communicator {
  unsigned long freed;
  word comm;
  struct communicator *state;
} last_communicator;

#pragma GCC visibility pop

// The state of comm if this thread has it at hand, or else null.
static inline struct communicator *remembered(word comm) {
  const struct last_communicator *last = &last_communicator;
  const int same = last->comm == (comm & shared.handle_mask) && last->freed == __atomic_load_n(&communicators_freed, __ATOMIC_RELAXED);
  return same ? last->state : NULL;
}

// Finds or makes the state of a communicator that is not null, without communicating.
// An invalid handle gives MPI's error, which has then been through the error handler.
int look_up(word comm, struct communicator **state);

// A state lasts while it is held, though the program may free the communicator.
static inline struct communicator *hold(struct communicator *state) { return change(&state->holders, 1), state; }
void let_go(struct communicator *state);

// Gives an error to the communicator's handler, and returns it.
int raise_on(const struct communicator *state, int error);

// It is collective over the world.
void start_communicators(void);
