// Loading the Go core, and calling it. core/main.go says what each function does.
#pragma once

#include "shared.h"

// Loads the core and starts it. It is collective.
enum outcome rt_core_start(void);

// Whether the functions below may be called.
int rt_core_is_running(void);

void rt_core_stop(void);
void rt_core_abandon(void);

struct communicator *rt_core_attach(word comm, const struct communicator *same_group);
void rt_core_agree(struct communicator *state);
void rt_core_forget(word communicator);
void rt_core_forget_type(word description);

enum next rt_core_begin(struct call *call);
void rt_core_end(struct call *call);
void rt_core_plan(struct call *call, struct route *route);
void rt_core_print_raw(struct call *call, int64_t nanoseconds);
void rt_core_restart(word persistent);
void rt_core_release(word persistent);

void rt_core_send(struct message *m);

// Whether the core has non-blocking collectives under way.
static inline int rt_core_has_pending(void) { return __atomic_load_n(&shared.pending, __ATOMIC_ACQUIRE); }

// Moves those on. It returns 0, and does nothing, if there are none or this thread is in the core already.
int rt_core_progress(void);
