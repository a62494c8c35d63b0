// The shim's part of AdaComp's rules: when they may apply, and to which calls. Package adacomp
// has the rest. While shared.adacomp is set, no message is compressed.
#pragma once

#include <string.h>
#include <unistd.h>

#include "hook.h"

// Whether loading the library by this path turns the rules on.
static inline int is_adacomp_path(const char *path) {
  const char *slash = strrchr(path, '/');
  return !strncmp(slash ? slash + 1 : path, "libadacomp.so", strlen("libadacomp.so"));
}

// Only the core knows which of the variables are settings.
static inline int adacomp_may_apply(void) {
  for (char **entry = environ; entry && *entry; entry++)
    if (!strncmp(*entry, "ADACOMP_", strlen("ADACOMP_"))) return 1;
  return shared.as_adacomp;
}

// The rules take in every Bcast, since its ranks may name different types.
INLINE int adacomp_covers(const struct hook *h, word type) {
  const int float_sum = h->kind <= REDUCE && type == shared.float_type;
  return shared.adacomp && h->form == BLOCKING && (h->kind == BCAST || float_sum);
}

// What keeps a call that the rules cover from being compressed.
INLINE enum reason adacomp_obstacle(const struct call *call) {
  return call->bytes < shared.adacomp_min_bytes ? OFF : call->state->size == 1 ? ONE_HOST : NO_REASON;
}

static inline int adacomp_prints(const struct call *call) { return shared.adacomp_verbose && call->adacomp; }
