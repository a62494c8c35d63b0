// The shim's part of AdaComp's rules: when they may apply, and to which calls. Package adacomp
// has the rest. While shared.adacomp is set, no message is rounded.
#pragma once

#include <string.h>
#include <unistd.h>

#include "../runtime/abi.h"
#include "../runtime/hook.h"

// Any variable with the prefix counts here, since only the core knows which of them are settings.
static inline int coll_adacomp_may_apply(void) {
  for (char **entry = environ; entry && *entry; entry++)
    if (!strncmp(*entry, "ADACOMP_", strlen("ADACOMP_"))) return 1;
  return shared.as_adacomp;
}

// The rules cover sums of floats. They cover every Bcast, since its ranks may name different types.
INLINE int coll_adacomp_covers(const struct hook *h, word type) {
  const int float_sum = h->kind <= REDUCE && type == rt_abi.float_;
  return shared.adacomp && h->form == BLOCKING && (h->kind == BCAST || float_sum);
}

// Why a call that the rules cover is not compressed, or NO_REASON.
INLINE enum reason coll_adacomp_obstacle(const struct call *call) {
  return call->bytes < shared.adacomp_min_bytes ? OFF : call->state->size == 1 ? ONE_HOST : NO_REASON;
}

static inline int coll_adacomp_prints(const struct call *call) { return shared.adacomp_verbose && call->adacomp; }
