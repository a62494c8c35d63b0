// The preloaded library. It defines MPI's collectives, passes on those that cannot
// gain from compression, and hands the rest to the Go core, which MPI_Init loads.
#define _GNU_SOURCE
#include <signal.h>
#include <stddef.h>

#include "../core/protocol.h"

#pragma GCC visibility push(hidden)

#define EXPORT __attribute__((visibility("default")))

// symbols.c

struct next_in_line {
  void *real;     // The MPI library's PMPI_ function.
  void *front;    // The MPI_ function of a profiler that comes after us, or null.
  void *int_form; // If the library lacks a _c form: what real calls instead.
};

void *find(const char *name);
void resolve(struct next_in_line *next, const char *pmpi_name, void *narrowed);
int go_is_loaded(void);

// narrow.c

enum { MAX_ARGUMENTS = 12 };
int call_narrowed(void *function, const char *name_c, word arguments[MAX_ARGUMENTS]);

// Defines MPI_name and PMPI_name, which Open MPI's Fortran bindings call. The body
// that follows calls REAL(name) for MPI's own.
#define HOOK(name, parameters, arguments)                                                                       \
  static struct next_in_line next_##name;                                                                       \
  static int hook_##name parameters;                                                                            \
  __attribute__((cold)) static int narrowed_##name parameters {                                                 \
    return call_narrowed(next_##name.int_form, #name, (word[MAX_ARGUMENTS]){LIST arguments});                   \
  }                                                                                                             \
  __attribute__((cold, noinline)) static int first_##name parameters {                                          \
    resolve(&next_##name, "PMPI_" #name, narrowed_##name);                                                      \
    return hook_##name arguments;                                                                               \
  }                                                                                                             \
  __attribute__((cold, noinline)) static int in_front_##name parameters {                                       \
    if (!RESOLVED(name)) resolve(&next_##name, "PMPI_" #name, narrowed_##name);                                 \
    return (next_##name.front ? (int(*) parameters)next_##name.front : hook_##name) arguments;                  \
  }                                                                                                             \
  EXPORT int PMPI_##name parameters { return RESOLVED(name) ? hook_##name arguments : first_##name arguments; } \
  EXPORT int MPI_##name parameters {                                                                            \
    return RESOLVED(name) && !next_##name.front ? hook_##name arguments : in_front_##name arguments;            \
  }                                                                                                             \
  static inline int hook_##name parameters

#define LIST(...) __VA_ARGS__
#define RESOLVED(name) __atomic_load_n(&next_##name.real, __ATOMIC_ACQUIRE)
#define REAL(name) ((__typeof__(&hook_##name))next_##name.real)

// lifecycle.c

extern struct shared shared;
extern int started; // The core may be called.

extern struct core {
  void (*ready)(void);
  enum outcome (*start)(struct shared *);
  enum next (*begin)(struct call *);
  void (*end)(struct call *);
  void (*forget)(word);
  void (*stop)(void);
} core;

// process.c

// Set while this thread is in the core or in a call that we made: MPI calls the names
// that we define, too.
extern _Thread_local int nested;

// What the program had set on a thread that is now running Go.
struct visit {
  struct visit *outer;
  sigset_t mask;
  stack_t signal_stack;
  uint64_t fp_control, fp_status;
};

void enter_go(struct visit *v);
void leave_go(struct visit *v);
void waiting(int on);
void keeping_process_state(void (*load)(void));

// route.c

int decline_copy(word comm, int key, void *unused, void *state, void *copy, int *copied);
int forget(word comm, int key, struct communicator *state, void *unused);
enum next route(struct call *call);
int finish(struct call *call, enum next next, int error);
int64_t unlisted_size(word type);

// The length of count elements, or a negative number if MPI would refuse them.
static inline int64_t bytes_of(int64_t count, word type) {
  if (count <= 0) return count;
  type &= shared.handle_mask;
  int64_t size = type_slot(&shared, type)->size, bytes;
  return __builtin_mul_overflow(count, size ? size : unlisted_size(type), &bytes) ? -1 : bytes;
}

// bytes_of the sum of a count for each rank.
static inline int64_t bytes_of_all(const struct communicator *c, word counts, int wide, word type) {
  int64_t sum = 0;
  for (int i = 0; counts && i < c->size; i++) sum += wide ? ((const int64_t *)counts)[i] : ((const int *)counts)[i];
  return bytes_of(sum, type);
}

// Each thread remembers its last communicator until any is freed.
extern unsigned long generation;
extern _Thread_local struct last_communicator {
  unsigned long generation;
  word comm;
  struct communicator *state;
} last;

static inline struct communicator *remembered(word comm) {
  const int same = last.comm == (comm & shared.handle_mask) && last.generation == __atomic_load_n(&generation, __ATOMIC_RELAXED);
  return same ? last.state : NULL;
}

#pragma GCC visibility pop
