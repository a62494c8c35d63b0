// The slow paths of the hooks. Each makes the whole call, and returns MPI's error code.
#pragma once

#include "hook.h"

// lifecycle.c
int initialize(struct hook *h, arguments a);
int finalize(struct hook *h, arguments a);

// communicators.c
int construct(struct hook *h, arguments a);

// collective.c
int collective(struct hook *h, arguments a);

// sends.c
int counted_send(struct hook *h, arguments a);

// requests.c
int start_one(struct hook *h, arguments a);
int start_all(struct hook *h, arguments a);
int free_request(struct hook *h, arguments a);

// completion.c
int test_requests(struct hook *h, arguments a);
int wait_one(struct hook *h, arguments a);
int wait_all(struct hook *h, arguments a);
int wait_any(struct hook *h, arguments a);
int wait_some(struct hook *h, arguments a);
