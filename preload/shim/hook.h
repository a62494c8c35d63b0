// A hook is one function of MPI that we define, under its MPI_ and its PMPI_ name, since
// Open MPI's Fortran bindings call the latter. hooks.c has them all. Each makes a quick
// test, and then calls either MPI's own function or a slow path that many hooks share.
#pragma once

#include "post.h"
#include "shared.h"

// A call's arguments, numbered from 1. Argument 0 stands for any that it lacks, and is 0.
typedef word arguments[];
enum { MAX_ARGUMENTS = 13 };

// Which arguments describe what a call sends, or what it receives.
struct side_at {
  uint8_t buffer, count, counts, offsets, type, types, peer, tag;
};

// Which of its requests a call completes.
enum reach { ONE, ANY, SOME, ALL };

// What is found at a hook's first call.
struct binding {
  void *real;     // MPI's PMPI_ function. Null if it lacks this _c form.
  int direct;     // No profiler comes after us.
  void *front;    // Otherwise, the profiler's MPI_ function.
  void *int_form; // What stands in for a _c form that MPI lacks.
  int resolved;
};

// It is constant, so that code which is inlined into a hook is made for that hook alone.
struct hook {
  struct binding *bound;
  const char *name; // The PMPI_ one.
  void *own;        // Our function of that name.
  int length;       // The number of its arguments.
  enum kind kind;
  enum form form;
  int wide; // A _c form.
  struct side_at send, recv;
  uint8_t op, root, comm, request, status, message;
  enum mode mode;

  // Of a call that is only counted.
  enum beyond beyond;
  uint8_t window, target_count;
  int elements; // That it moves, if it has no count.

  uint8_t made;   // A new communicator or window.
  int same_group; // It has the group of comm.
  int from_group; // It needs no other communicator, nor MPI_Init.

  // Of a call on requests, where request may be an array of many.
  uint8_t many, done, index, completed, indices;
  enum reach reach;
  int keeps; // It only looks at them.
};

static inline int among_neighbors(enum kind kind) { return kind >= NEIGHBOR_ALLGATHER; }

// Whether each part has a type of its own.
static inline int has_types(enum kind kind) { return kind == ALLTOALLW || kind == NEIGHBOR_ALLTOALLW; }

// Null until a slow path has found it.
static inline void *real_of(const struct hook *h) { return __atomic_load_n(&h->bound->real, __ATOMIC_ACQUIRE); }

static inline int is_direct(const struct hook *h) { return __atomic_load_n(&h->bound->direct, __ATOMIC_ACQUIRE); }

#define INLINE static inline __attribute__((always_inline))
#define APART static __attribute__((noinline))

INLINE word argument(const struct hook *h, const arguments a, int i) { return i <= h->length ? a[i] : 0; }

// Every argument of MPI's travels in a register or a stack slot of its own, and a function
// ignores those that it does not take.
INLINE int call_with(void *function, const struct hook *h, const arguments a) {
  int (*f)(word, ...) = function;
  const word a1 = argument(h, a, 1), a2 = argument(h, a, 2), a3 = argument(h, a, 3), a4 = argument(h, a, 4);
  const word a5 = argument(h, a, 5), a6 = argument(h, a, 6), a7 = argument(h, a, 7), a8 = argument(h, a, 8);
  if (h->length <= 6) return f(a1, a2, a3, a4, a5, a6);
  if (h->length <= 8) return f(a1, a2, a3, a4, a5, a6, a7, a8);
  return f(a1, a2, a3, a4, a5, a6, a7, a8, a[9], argument(h, a, 10), argument(h, a, 11), argument(h, a, 12), argument(h, a, 13));
}

// The slow path of the MPI_ names, which gives a profiler its turn.
int through_profiler(const struct hook *h, arguments a);

// Calls MPI's own function, and may change a. If a call that does not block had its arrays
// narrowed, *narrowed is their memory, to be freed once the request has ended.
int call_mpi(const struct hook *h, arguments a, void **narrowed);

// We keep handles in words, whatever their width.
typedef uint32_t __attribute__((may_alias)) narrow_handle;

static inline size_t handle_bytes(void) { return shared.handle_mask == UINT32_MAX ? sizeof(uint32_t) : sizeof(word); }

// An element of an array of handles.
static inline word handle_in(word array, int i) {
  return handle_bytes() == sizeof(word) ? ((const word *)array)[i] : ((const narrow_handle *)array)[i];
}

static inline void set_handle_in(word array, int i, word handle) {
  if (handle_bytes() == sizeof(word)) ((word *)array)[i] = handle;
  else ((narrow_handle *)array)[i] = handle;
}

// The handle that MPI stored at an address.
static inline word handle_at(word address) { return handle_in(address, 0); }

// An element of an array of counts or of displacements.
static inline int64_t count_at(word array, int wide, int i) {
  return wide ? ((const int64_t *)array)[i] : ((const int *)array)[i];
}
