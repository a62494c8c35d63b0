#include "codec.h"

#include "../runtime/process.h"
#include "backlog.h"

// Notices for a rank that finds no place here are sent with its later ones.
enum { CODEC_MOST_DUE = 8 };

_Thread_local int socket_codec_due_count;
static _Thread_local int codec_due[CODEC_MOST_DUE];

void socket_codec_call(char *(*function)(struct socket_coding *), struct socket_connection *c, struct socket_coding *coding) {
  const int error = errno;
  struct go_entry entry;
  coding->peer = c->peer;
  coding->connection = c->nonce;
  coding->due = -1;
  const int64_t begun = socket_backlog_begin_coding(coding->from_bytes);
  rt_go_enter(&entry);
  const char *fault = function(coding);
  rt_go_leave(&entry);
  socket_backlog_end_coding(begun);
  if (fault) socket_fatal("rank %d: compressed data from rank %d is damaged: %s", socket_rank.terms.rank, c->peer, fault);
  for (int i = 0; i < socket_codec_due_count; i++)
    if (codec_due[i] == coding->due) coding->due = -1;
  if (coding->due >= 0 && socket_codec_due_count < CODEC_MOST_DUE) codec_due[socket_codec_due_count++] = coding->due;
  errno = error;
}

int socket_codec_next_due(void) { return socket_codec_due_count ? codec_due[--socket_codec_due_count] : -1; }

int socket_codec_is_above(void) { return rt_go_is_entered() || __atomic_load_n(&shared.pending, __ATOMIC_RELAXED); }
