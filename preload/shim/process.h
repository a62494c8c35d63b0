// Keeping Go and the program from disturbing each other.
#pragma once

#include "shared.h"

// What the program had set on a thread that is now running Go.
struct visit {
  struct visit *outer;
  uint64_t mask; // Of signals, as the kernel has it.
  uint64_t fp_control, fp_status;
};

// Every call of the core comes between these two.
void enter_go(struct visit *v);
void leave_go(struct visit *v);

// Whether this thread is between them.
int in_go(void);

// While the core waits in MPI it is on the thread's own stack, and signals may come.
void waiting(int on);

void keeping_process_state(void (*load)(void));

// Whether the limits on memory leave room to load it.
int has_room_for_go(void);
