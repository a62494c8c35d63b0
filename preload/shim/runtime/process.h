// Keeping Go and the program from disturbing each other.
#pragma once

#include <signal.h>

#include "shared.h"

// What the program had set on a thread that has entered Go.
struct go_entry {
  struct go_entry *outer;
  uint64_t mask; // Of signals, as the kernel has it.
  stack_t signal_stack;
  struct fp_state {
    uint32_t mode, flags;
  } fp;
};

// Every call of the core comes between these two.
void rt_go_enter(struct go_entry *e);
void rt_go_leave(struct go_entry *e);

// Whether this thread is between them. A hook that it reaches then was called by MPI itself, on the core's behalf.
int rt_go_is_entered(void);

// The core calls this before and after it waits in MPI. It is then on the thread's own stack, so signals may come.
void rt_go_waiting(int on);

// The core calls this before and after every call of MPI. Any of those may move on a reduction of the program's, which
// must compute in the program's floating-point mode.
void rt_go_calling(int on);

// This thread's floating-point mode: its rounding, its traps and what it does with subnormals.
uint32_t rt_fp_mode(void);

// Runs load, which starts the Go runtime and returns a function of Go's that does nothing. It then undoes what the
// start has changed in the process.
typedef void go_function(void);
void rt_go_load(go_function *(*load)(void));

// Whether the limits on memory leave room for the Go runtime.
int rt_go_has_room(void);
