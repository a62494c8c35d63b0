// The Go core: loading it, and calling it. core/main.go says what each function does.
#pragma once

#include "shared.h"

// Whether the functions after core_start may be called.
int core_is_running(void);

// Loads the core too. It is collective.
enum outcome core_start(void);
void core_stop(void);
void core_abandon(void);

struct communicator *core_attach(word comm, const struct communicator *same_group);
void core_agree(struct communicator *state);
void core_forget(word communicator);
void core_forget_type(word description);

enum next core_begin(struct call *call);
void core_end(struct call *call);
void core_print_raw(struct call *call, int64_t nanoseconds);

void core_watch(struct call *call);
void core_restart(word persistent);
void core_release(word persistent);

// It may be called after core_stop, since parcels may still come. It reports false if MPI would refuse the buffer.
int core_run(enum errand errand, struct message *m);

// Moves the pending requests on, if there are any and this thread is not at it already.
void core_progress(void);

static inline int requests_are_pending(void) { return __atomic_load_n(&shared.pending, __ATOMIC_ACQUIRE); }
