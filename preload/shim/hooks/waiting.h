// MPI's part in the calls that complete requests.
#pragma once

#include "../runtime/hook.h"

// Makes the call, and meanwhile moves on the collectives that the core has pending.
int hook_wait_with_progress(const struct hook *h, arguments a);
