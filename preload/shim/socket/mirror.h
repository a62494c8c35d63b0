// A transport that spins on poll has the kernel look at every one of its connections each time, and a rank may have
// hundreds. The mirror is an epoll set with the same descriptors, which gives the same answer far sooner.
#pragma once

#include "libc.h"

#pragma GCC visibility push(hidden)

// It behaves as the C library's poll with a timeout of 0.
int socket_mirror_poll(struct pollfd *list, nfds_t count);

// A descriptor is about to be closed, or its number has been given out anew.
void socket_mirror_forget(int fd);

// Closes the epoll set, once the rank has stopped.
void socket_mirror_stop(void);

#pragma GCC visibility pop
