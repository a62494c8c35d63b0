// A hook is one function of MPI that the shim defines. It has the MPI_ and the PMPI_ name, since Open
// MPI's Fortran bindings call the latter. gen writes them all. Each makes a quick test, and then calls
// either MPI's own function or a slow path that many hooks share, which reads the hook's descriptor.
#pragma once

#include "shared.h"

// A call's arguments, numbered from 1. Argument 0 stands for any that the call lacks, and is 0.
typedef word arguments[];
enum { MAX_ARGUMENTS = 13 };

// Calls a function of one prototype with the arguments in an array.
typedef int invoker(void *function, const arguments a);

// The numbers of the arguments that describe what a call sends, or what it receives.
struct side_at {
  uint8_t buffer, count, counts, offsets, type, types, peer, tag;
};

enum send_mode { STANDARD, SYNCHRONOUS, BUFFERED, READY };

// Which of its requests a call completes.
enum reach { ONE, ANY, SOME, ALL };

// What a hook finds at its first call.
struct binding {
  void *real;     // MPI's PMPI_ function, or the hook's fallback. Null if MPI lacks this _c form.
  int direct;     // No profiler comes after the shim.
  void *profiler; // Otherwise, the profiler's MPI_ function.
  void *int_form; // MPI's function with int counts, which serves for a _c form that it lacks.
  int resolved;
};

// A descriptor is constant, so that code which is inlined into a hook is specialized for that hook.
struct hook {
  struct binding *bound;
  const char *name; // The PMPI_ one.
  void *own;        // The shim's function of that name.
  void *fallback;   // The shim's own implementation, for an MPI that lacks the function.
  int length;       // The number of its arguments.
  invoker *invoke, *invoke_int_form;
  enum kind kind;
  enum form form;
  int wide; // A _c form.

  // The uint8_t fields are numbers of arguments.
  struct side_at send, recv;
  uint8_t op, root, comm, request, status;
  enum send_mode mode;

  // Of a call that is only counted.
  enum counted_only counted;
  uint8_t window, target_count;
  int elements; // How many it moves, if it has no count.

  uint8_t made;   // A new communicator or window.
  int same_group; // The new communicator has the group of comm.

  // Of a call on requests. If it has many, that is their number, and request is their array.
  uint8_t many, done, index, completed, indices;
  enum reach reach;
  int keeps; // It only looks at the requests.
};

static inline int rt_kind_is_neighbor(enum kind kind) { return kind >= NEIGHBOR_ALLGATHER; }

// Returns null until a slow path has resolved the hook.
static inline void *rt_hook_real(const struct hook *h) { return __atomic_load_n(&h->bound->real, __ATOMIC_ACQUIRE); }

static inline int rt_hook_is_direct(const struct hook *h) { return __atomic_load_n(&h->bound->direct, __ATOMIC_ACQUIRE); }
