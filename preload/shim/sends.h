// Point-to-point sends, which may become parcels.
#pragma once

#include "counters.h"
#include "transfer.h"

#pragma GCC visibility push(hidden)
// This rank has made a communicator whose other ranks may receive in ways that we do not see.
extern int receives_may_be_missed;
#pragma GCC visibility pop

// The first reason why no send like this one is compressed.
static inline enum reason obstacle_to(const struct transfer *t) {
  if (!t->state->remote) return t->state->obstacle;
  if (shared.off || shared.adacomp) return OFF;
  if (t->message.bytes < shared.min_message_bytes) return TOO_SMALL;
  if (t->state->one_host || !t->state->remote[t->peer]) return ONE_HOST;
  if (!shared.parcels || count_of(&receives_may_be_missed)) return shared.threshold[SEND_CALL] == INT64_MAX ? DID_NOT_PAY : OTHER;
  return t->message.bytes < shared.threshold[SEND_CALL] ? DID_NOT_PAY : NO_REASON;
}

// Whether a send is the program's own, and is still to be seen.
static inline int is_seen(const struct transfer *t) { return shared.engaged & 1u << SEND_CALL && !nested && t->peer != shared.proc_null; }

// Counts a send, and gives its message a wire if that is to go in its place.
void pack(struct transfer *t);

// Starts a send that has been packed. The message keeps its wire while MPI may need that.
int start_send(struct transfer *t, word request);

// The same, and lets go of the transfer once the request has ended.
int launch_send(struct transfer *t, word request);
