#include "post.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>

#include "hook.h"
#include "status.h"

typedef int (*posting)(word, ...);

static posting find_poster(enum poster p, const char *suffix) {
  static const char *const names[POSTERS] = {"Send",   "Ssend",  "Bsend", "Rsend", "Isend",     "Issend",
                                             "Ibsend", "Irsend", "Recv",  "Irecv", "Recv_init", "Mrecv"};
  char name[32];
  snprintf(name, sizeof name, "PMPI_%s%s", names[p], suffix);
  return find(name);
}

static posting posters[POSTERS];

static void find_posters(void) {
  for (int p = 0; p < POSTERS; p++) posters[p] = find_poster(p, "");
}

int post(enum poster p, const struct side *s, struct rest r) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_posters);
  const int fits = s->count == (int)s->count;
  const posting wide = fits ? NULL : find_poster(p, "_c"); // Not sooner: a name that MPI lacks is slow to look for.
  const word count = fits || wide ? s->count : -1;         // MPI refuses that.
  nested++;
  const int error = (wide ? wide : posters[p])(s->buffer, count, s->type, r.peer, r.tag, r.comm, r.last);
  nested--;
  return error;
}

// Posts some bytes, and then a tail of them that lies one further on.
static int post_in_blocks(enum poster p, word address, int64_t bytes, int tail, struct rest rest) {
  enum { CHUNK = 1 << 30 };
  word chunk = 0, whole = 0, types[3];
  mpi()->type_contiguous(CHUNK, shared.byte_type, &chunk);
  for (int i = 0; i < 3; i++) set_handle_in((word)types, i, i ? shared.byte_type : chunk);
  const int lengths[] = {bytes / CHUNK, bytes % CHUNK, tail};
  const intptr_t places[] = {0, bytes - bytes % CHUNK, bytes + 1};
  mpi()->type_create_struct(3, lengths, places, types, &whole);
  mpi()->type_commit(&whole);
  const int error = post(p, &(struct side){.buffer = address, .count = 1, .type = whole}, rest);
  mpi()->type_free(&whole);
  mpi()->type_free(&chunk);
  return error;
}

int post_bytes(enum poster p, word address, int64_t bytes, struct rest rest) {
  if (bytes > INT_MAX) return post_in_blocks(p, address, bytes, 0, rest);
  return post(p, &(struct side){.buffer = address, .count = bytes, .type = shared.byte_type}, rest);
}

// Where MPI would write a message that is too long past a buffer without gaps, ours has one, as the program's had.
int post_landing(enum poster p, const struct message *m, struct rest rest) {
  return shared.overruns ? post_in_blocks(p, (word)m->wire, m->bytes - 1, 1, rest) : post_bytes(p, (word)m->wire, m->bytes, rest);
}

void landed(const struct message *m) {
  char *wire = m->wire;
  if (shared.overruns && m->length == m->bytes) wire[m->bytes - 1] = wire[m->bytes];
}

static int describe_nothing(void *unused, word status) {
  (void)unused;
  set_status(status, shared.any_source, shared.any_tag, 0);
  return 0;
}

static int do_nothing(void) { return 0; }

int new_stand_in(word request) { return mpi()->grequest_start(describe_nothing, do_nothing, do_nothing, NULL, request); }

void end_stand_in(word handle) { mpi()->grequest_complete(handle); }
