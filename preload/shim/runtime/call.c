#include "call.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "memory.h"
#include "narrow.h"
#include "pmpi.h"
#include "requests.h"
#include "symbols.h"

static int any_resolved;

int rt_call_was_made(void) { return __atomic_load_n(&any_resolved, __ATOMIC_RELAXED); }

// Finds the function that the first characters of a hook's name make. A persistent collective may have
// either prefix, since Open MPI 4 has only the PMPIX_ names and MPICH only the PMPI_ ones.
static void *find_form(const struct hook *h, int length) {
  char name[64];
  snprintf(name, sizeof name, "%.*s", length, h->name);
  void *found = rt_symbol_find(name);
  if (found || h->form != PERSISTENT) return found;
  const int prefix = strcspn(h->name, "_");
  snprintf(name, sizeof name, "%s%.*s", prefix == strlen("PMPI") ? "PMPIX" : "PMPI", length - prefix, h->name + prefix);
  return rt_symbol_find(name);
}

__attribute__((cold)) static void resolve(const struct hook *h) {
  const int length = strlen(h->name);
  void *real = find_form(h, length), *profiler = rt_symbol_find(h->name + 1);
  if (!real) real = profiler; // A serial stub of MPI has only the MPI_ names.
  if (!real) real = h->fallback;
  if (!real && h->wide) h->bound->int_form = find_form(h, length - strlen("_c"));
  if (!real && !h->bound->int_form) {
    fprintf(stderr, "skein: the program called %s, which no library of its own defines\n", h->name + 1);
    exit(127);
  }
  h->bound->profiler = rt_object_at(profiler).start == rt_object_at(real).start ? NULL : profiler;
  __atomic_store_n(&any_resolved, 1, __ATOMIC_RELAXED);
  __atomic_store_n(&h->bound->real, real, __ATOMIC_RELEASE);
  __atomic_store_n(&h->bound->direct, !h->bound->profiler, __ATOMIC_RELEASE);
  __atomic_store_n(&h->bound->resolved, 1, __ATOMIC_RELEASE);
}

static void resolve_once(const struct hook *h) {
  if (!__atomic_load_n(&h->bound->resolved, __ATOMIC_ACQUIRE)) resolve(h);
}

int rt_call_profiler(const struct hook *h, arguments a) {
  resolve_once(h);
  return h->invoke(h->bound->profiler ? h->bound->profiler : h->own, a);
}

int rt_call_mpi_unlisted(const struct hook *h, arguments a, void **narrowed) {
  resolve_once(h);
  void *real = rt_hook_real(h);
  *narrowed = real ? NULL : rt_narrow_arguments(h, a);
  const int error = real ? h->invoke(real, a) : h->invoke_int_form(h->bound->int_form, a);
  if (*narrowed && (error || h->form == BLOCKING)) rt_memory_free(*narrowed), *narrowed = NULL;
  return error;
}

int rt_call_mpi(const struct hook *h, arguments a) {
  void *narrowed;
  const int error = rt_call_mpi_unlisted(h, a, &narrowed);
  if (narrowed) {
    struct request *r = rt_memory_require(sizeof *r);
    r->kind = h->form == PERSISTENT ? PERSISTENT_COLLECTIVE : TRANSIENT, r->arrays[0] = narrowed;
    rt_request_list(r, rt_handle_load(a[h->request], 0));
  } else if (!error && h->form == PERSISTENT && !rt_requests_are_none()) {
    rt_request_free(rt_request_unlist(rt_handle_load(a[h->request], 0)));
  }
  return error;
}
