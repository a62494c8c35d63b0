#include "hook.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "narrow.h"
#include "symbols.h"

// Open MPI 4 has the persistent collectives only as an extension.
static void *find_form(const struct hook *h, int length) {
  char name[64];
  snprintf(name, sizeof name, "%.*s", length, h->name);
  void *found = find(name);
  if (found || h->form != PERSISTENT) return found;
  const int prefix = strlen("PMPI");
  snprintf(name, sizeof name, "PMPIX%.*s", length - prefix, h->name + prefix);
  return find(name);
}

__attribute__((cold)) static void resolve(struct hook *h) {
  const int length = strlen(h->name);
  void *real = find_form(h, length), *front = find(h->name + 1);
  if (!real) real = front; // A serial stand-in for MPI has only the MPI_ names.
  if (!real && h->wide) h->int_form = find_form(h, length - strlen("_c"));
  if (!real && !h->int_form) {
    fprintf(stderr, "skein: the program called %s, which no library of its own defines\n", h->name + 1);
    exit(127);
  }
  h->front = object_of(front) == object_of(real) ? NULL : front;
  __atomic_store_n(&h->real, real, __ATOMIC_RELEASE);
  __atomic_store_n(&h->direct, !h->front, __ATOMIC_RELEASE);
  __atomic_store_n(&h->resolved, 1, __ATOMIC_RELEASE);
}

static inline word at(const struct hook *h, const arguments a, int i) { return i <= h->length ? a[i] : 0; }

// Every argument of MPI's travels in a register or a stack slot of its own, and a function
// ignores those that it does not take.
static inline int call_with(void *function, const struct hook *h, const arguments a) {
  return ((int (*)(word, ...))function)(at(h, a, 1), at(h, a, 2), at(h, a, 3), at(h, a, 4), at(h, a, 5), at(h, a, 6), at(h, a, 7),
                                        at(h, a, 8), at(h, a, 9), at(h, a, 10), at(h, a, 11), at(h, a, 12));
}

int through_profiler(struct hook *h, arguments a) {
  if (!__atomic_load_n(&h->resolved, __ATOMIC_ACQUIRE)) resolve(h);
  return call_with(h->front ? h->front : h->own, h, a);
}

int call_mpi(struct hook *h, arguments a, void **narrowed) {
  if (!__atomic_load_n(&h->resolved, __ATOMIC_ACQUIRE)) resolve(h);
  void *real = real_of(h), *arrays = real ? NULL : narrow(h, a);
  nested++;
  const int error = call_with(real ? real : h->int_form, h, a);
  nested--;
  if (arrays && h->form != BLOCKING && !error) *narrowed = arrays;
  else if (arrays) free(arrays);
  return error;
}
