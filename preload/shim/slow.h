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
int destruct(const struct hook *h, arguments a);
int open_file(const struct hook *h, arguments a);

// sends.c, receives.c and exchanges.c
int send_message(const struct hook *h, arguments a);
int construct_unseen(const struct hook *h, arguments a);
int receive_message(const struct hook *h, arguments a);
int exchange_messages(const struct hook *h, arguments a);

// beyond.c
int pass_beyond(const struct hook *h, arguments a);
int make_window(const struct hook *h, arguments a);
int access_window(const struct hook *h, arguments a);
int pass_on(const struct hook *h, arguments a);
int abort_job(const struct hook *h, arguments a);

// probes.c
int probe(const struct hook *h, arguments a);
int receive_matched(const struct hook *h, arguments a);

// starts.c
int start_requests(const struct hook *h, arguments a);
int cancel_request(const struct hook *h, arguments a);

// completion.c
int complete_requests(const struct hook *h, arguments a);
int peek_at_request(const struct hook *h, arguments a);

// orphans.c
int free_request(const struct hook *h, arguments a);
int barrier(const struct hook *h, arguments a);
int disconnect(const struct hook *h, arguments a);
