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

__attribute__((cold)) static void resolve(const struct hook *h) {
  const int length = strlen(h->name);
  void *real = find_form(h, length), *front = find(h->name + 1);
  if (!real) real = front; // A serial stand-in for MPI has only the MPI_ names.
  if (!real && h->wide) h->bound->int_form = find_form(h, length - strlen("_c"));
  if (!real && !h->bound->int_form) {
    fprintf(stderr, "skein: the program called %s, which no library of its own defines\n", h->name + 1);
    exit(127);
  }
  h->bound->front = object_of(front) == object_of(real) ? NULL : front;
  __atomic_store_n(&h->bound->real, real, __ATOMIC_RELEASE);
  __atomic_store_n(&h->bound->direct, !h->bound->front, __ATOMIC_RELEASE);
  __atomic_store_n(&h->bound->resolved, 1, __ATOMIC_RELEASE);
}

int through_profiler(const struct hook *h, arguments a) {
  if (!__atomic_load_n(&h->bound->resolved, __ATOMIC_ACQUIRE)) resolve(h);
  return call_with(h->bound->front ? h->bound->front : h->own, h, a);
}

int call_mpi(const struct hook *h, arguments a, void **narrowed) {
  if (!__atomic_load_n(&h->bound->resolved, __ATOMIC_ACQUIRE)) resolve(h);
  void *real = real_of(h), *arrays = real ? NULL : narrow(h, a);
  nested++;
  const int error = call_with(real ? real : h->bound->int_form, h, a);
  nested--;
  if (arrays && h->form != BLOCKING && !error) *narrowed = arrays;
  else if (arrays) free(arrays);
  return error;
}
