// Keeping a synchronous send from ending when a probe steals its parcel: see claims.h.
//
// The thief tells the sender before it steals, and then which ticket it got, and again when the
// program has received that. The sender's program holds a stand-in, which ends only when MPI's
// send has and no thief holds the parcel.
#pragma once

#include "lock.h"
#include "transfer.h"

#pragma GCC visibility push(hidden)
extern int synchronous_sends;
#pragma GCC visibility pop

uint32_t new_ticket(void);

// It takes the message's wire.
int start_synchronous(struct transfer *t, word request);

int has_synchronous_on(word comm);

// Ends the stand-ins that can end.
void advance_synchronous(void);

enum news { STEALING, STOLEN, RECEIVED };

void tell_sender(int world_rank, enum news news, uint32_t ticket);
