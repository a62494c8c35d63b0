// Giving MPI the sends and receives that take the place of the program's.
#pragma once

#include "shared.h"

// The send modes, which are added to SEND or ISEND.
enum mode { STANDARD, SYNCHRONOUS, BUFFERED, READY, MODES };

enum poster { SEND = 0, ISEND = MODES, RECV = 2 * MODES, IRECV, RECV_INIT, MRECV, POSTERS };

// The arguments after the type. Those of MRECV are a message and a status.
struct rest {
  word peer, tag, comm, last;
};

int post(enum poster p, const struct side *s, struct rest rest);

// They may be more than an int can count.
int post_bytes(enum poster p, word address, int64_t bytes, struct rest rest);

// Receives into memory of ours, which has one byte more. landed follows.
int post_landing(enum poster p, const struct message *m, struct rest rest);
void landed(const struct message *m);

// A request that ends only when end_stand_in is called. It cannot be cancelled.
int new_stand_in(word request);
void end_stand_in(word handle);
