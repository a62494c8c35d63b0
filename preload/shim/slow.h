// The slow paths of the hooks. Each makes the whole call, and returns MPI's error code.
#pragma once

#include "collective.h"
#include "hook.h"

// lifecycle.c
int initialize(const struct hook *h, arguments a);
int finalize(const struct hook *h, arguments a);
int end_session(const struct hook *h, arguments a);

// communicators.c
int construct(const struct hook *h, arguments a);

// sends.c
int counted_send(const struct hook *h, arguments a);

// requests.c
int start_one(const struct hook *h, arguments a);
int start_all(const struct hook *h, arguments a);
int free_request(const struct hook *h, arguments a);

// completion.c
int test_requests(const struct hook *h, arguments a);
int wait_one(const struct hook *h, arguments a);
int wait_all(const struct hook *h, arguments a);
int wait_any(const struct hook *h, arguments a);
int wait_some(const struct hook *h, arguments a);
