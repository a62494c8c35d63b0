//go:build cgo && linux

#include "calls.h"

#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#define CALL(function, ...) called((calling(1), ((int (*)(word, ...))(function))(__VA_ARGS__)))
#define W(x) ((word)(x))

// Room for the MPI_Status of any ABI.
typedef struct {
  _Alignas(8) int field[8];
} status;

void (*skein_calling)(int), (*skein_waiting)(int);

static void calling(int on) {
  if (skein_calling) skein_calling(on);
}

static int called(int error) {
  calling(0);
  return error;
}

static void waiting(int on) {
  if (skein_waiting) skein_waiting(on);
}

static int waited(int error) {
  waiting(0);
  return error;
}

int skein_call(word function, skein_args args) {
  word *a = args.at;
  waiting(1);
  return waited(CALL(function, a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9]));
}

word skein_convert(word function, word handle) { return ((word(*)(word))function)(handle); }

skein_result skein_ibarrier(word function, word comm) {
  skein_result r = {0};
  r.error = CALL(function, comm, &r.handle);
  return r;
}

int skein_bcast(word function, char *buf, word count, word type, word root, word comm) {
  waiting(1);
  return waited(CALL(function, W(buf), count, type, root, comm));
}

int skein_reduce(skein_mpi *m, word function, char *src, char *dst, word count, word type, word op, word root, word comm) {
  waiting(1);
  return waited(CALL(function, src ? W(src) : m->in_place, dst, count, type, op, root, comm));
}

int skein_exchange(skein_mpi *m, word function, char *src, char *dst, word count, word comm) {
  waiting(1);
  return waited(CALL(function, W(src), count, m->byte, dst, count, m->byte, comm));
}

// A run of bytes, as a count that fits an int and a type.
typedef struct {
  word count, type;
  int error;
} run;

// join is the type of lengths[0] of first, then lengths[1] bytes.
static run join(skein_mpi *m, int *lengths, int64_t *offsets, word first) {
  word wide[] = {first, m->byte};
  uint32_t narrow[] = {first, m->byte};
  run r = {.count = 1};
  r.error = CALL(m->type_create_struct, 2, lengths, offsets, m->narrow_handles ? W(narrow) : W(wide), &r.type);
  if (!r.error) r.error = CALL(m->type_commit, W(&r.type));
  return r;
}

// A long run is one element of a derived type. Being still one message of bytes, it
// matches wildcards, probes and receives of other lengths as a short one does.
static run describe(skein_mpi *m, int64_t bytes) {
  if (bytes <= INT_MAX) return (run){bytes, m->byte, 0};
  enum { BLOCK = 1 << 30 };
  word block = 0;
  int error = CALL(m->type_contiguous, BLOCK, m->byte, &block);
  if (error) return (run){.error = error};
  run r = join(m, (int[]){bytes / BLOCK, bytes % BLOCK}, (int64_t[]){0, bytes / BLOCK * BLOCK}, block);
  CALL(m->type_free, W(&block));
  return r;
}

// MPI keeps a freed type for as long as a transfer uses it.
static void release(skein_mpi *m, run r) {
  if (r.type && r.type != m->byte) CALL(m->type_free, W(&r.type));
}

static void read_status(skein_mpi *m, status *s, skein_result *r) {
  r->source = s->field[m->status_source];
  r->tag = s->field[m->status_tag];
  if (r->error) return;
  int count;
  r->error = CALL(m->get_count, W(s), m->byte, &count);
  r->bytes = count;
  if (count < 0) r->error = CALL(m->get_elements, W(s), m->byte, &r->bytes);
}

// Waits poll, since MPI's own may spin for ever and keep the awaited rank off the
// processor. again follows each poll, and says whether to make another.
static int again(skein_mpi *m, const skein_result *r, int wait, int *stop, int *polls) {
  if (r->done || r->error || (stop && __atomic_load_n(stop, __ATOMIC_RELAXED))) {
    if (*polls > m->spins) waiting(0);
    return 0;
  }
  if (!wait) {
    static _Thread_local unsigned misses; // The caller may be waiting in a loop of its own.
    if (++misses % 1024 == 0) waiting(1), waiting(0);
    if (!m->spins || misses % 1024 == 0) sched_yield();
    return 0;
  }
  if (*polls == m->spins) waiting(1);
  if (*polls <= m->spins) ++*polls;
  else sched_yield();
  return 1;
}

static int must_probe(skein_mpi *m, int from) { return m->loses_early_messages && from == m->any_source; }

skein_result skein_start(skein_mpi *m, word function, char *buf, int64_t bytes, int peer, int tag, word comm) {
  // Intel MPI lets an empty receive take a longer message without an error. With one byte of room, the status shows the
  // truncation.
  static char ignored;
  if (function == m->irecv && !bytes && !m->overruns) buf = &ignored, bytes = 1;
  run data = describe(m, bytes);
  skein_result r = {.error = data.error};
  word message = 0;
  int came_first = 0;
  // A probe that finds nothing goes on to take in what has arrived, so a second must follow.
  for (int probes = function == m->irecv && must_probe(m, peer) ? 2 : 0; probes && !r.error && !came_first; probes--)
    r.error = CALL(m->improbe, peer, W(tag), comm, &came_first, &message, &(status){0});
  if (came_first) r.error = CALL(m->imrecv, W(buf), data.count, data.type, &message, &r.handle);
  else if (!r.error) r.error = CALL(function, W(buf), data.count, data.type, W(peer), W(tag), comm, &r.handle);
  release(m, data);
  return r;
}

static skein_result complete(skein_mpi *m, word request, status *s, int wait, int *stop) {
  skein_result r = {0};
  int polls = 0;
  do r.error = CALL(m->test, W(&request), &r.done, s);
  while (again(m, &r, wait, stop, &polls));
  return r;
}

// A receive that has been matched is completed instead.
static skein_result cancel(skein_mpi *m, word request, status *s) {
  skein_result r = {.error = CALL(m->cancel, W(&request))};
  int cancelled = 0;
  if (!r.error) r = complete(m, request, s, 1, NULL);
  if (!r.error) r.error = CALL(m->test_cancelled, W(s), &cancelled);
  if (cancelled) r.done = 0;
  return r;
}

skein_result skein_finish(skein_mpi *m, word request, int receive, int wait, int *stop) {
  status s = {0};
  skein_result r = complete(m, request, &s, wait, stop);
  if (receive && wait && !r.done && !r.error) r = cancel(m, request, &s);
  if (receive && (r.done || r.error)) read_status(m, &s, &r);
  return r;
}

skein_result skein_start_guarded(skein_mpi *m, char *buf, int64_t bytes, int from, int tag, word comm) {
  static char spill[3]; // Never read. Its last byte cannot adjoin buf.
  if (!bytes) buf = spill, bytes = 1; // A gap needs something on both sides.
  run data = describe(m, bytes);
  skein_result r = {.error = data.error};
  if (r.error) return r;
  run guarded = join(m, (int[]){data.count, 1}, (int64_t[]){W(buf), W(&spill[2])}, data.type);
  r.error = guarded.error ? guarded.error : CALL(m->irecv, 0, W(1), guarded.type, W(from), W(tag), comm, &r.handle);
  release(m, guarded);
  release(m, data);
  return r;
}

skein_result skein_probe(skein_mpi *m, int from, int tag, word comm, int match, int wait, int *stop) {
  skein_result r = {0};
  status s = {0};
  int polls = 0;
  do r.error = match ? CALL(m->improbe, from, W(tag), comm, &r.done, &r.handle, &s) : CALL(m->iprobe, from, W(tag), comm, &r.done, &s);
  while (again(m, &r, wait, stop, &polls));
  if (r.done) read_status(m, &s, &r);
  return r;
}

skein_result skein_receive_matched(skein_mpi *m, skein_result matched, char *buf, int64_t room) {
  char *discard = matched.bytes > room ? malloc(matched.bytes) : NULL; // If this fails, MPI refuses the null buffer.
  run data = describe(m, matched.bytes);
  word request = 0;
  int error = data.error;
  if (!error) error = CALL(m->imrecv, W(matched.bytes > room ? discard : buf), data.count, data.type, &matched.handle, &request);
  release(m, data);
  matched.error = error ? error : skein_finish(m, request, 0, 1, NULL).error;
  free(discard);
  return matched;
}

skein_result skein_send(skein_mpi *m, char *buf, int64_t bytes, int to, int tag, word comm, int *stop) {
  enum { EAGER = 256 }; // Libraries send so little without waiting for the receiver, so it needs no request.
  if (bytes <= EAGER && m->spins) return (skein_result){.done = 1, .error = CALL(m->send, W(buf), bytes, m->byte, W(to), W(tag), comm)};
  skein_result r = skein_start(m, m->isend, buf, bytes, to, tag, comm);
  return r.error ? r : skein_finish(m, r.handle, 0, 1, stop);
}

enum { BOUNCE = 512 };

void skein_prepare(skein_mpi *m) {
  if (!m->needs_guards) return;
  run gapped = join(m, (int[]){BOUNCE, 1}, (int64_t[]){0, BOUNCE + 1}, m->byte);
  if (!gapped.error) m->bounce_type = gapped.type;
}

// A guarded receive into a buffer of our own needs no new type, and is quicker than probing.
static skein_result bounce(skein_mpi *m, char *buf, int64_t room, int from, int tag, word comm, int *stop) {
  char landing[BOUNCE + 2];
  skein_result r = {0};
  r.error = CALL(m->irecv, W(landing), W(1), m->bounce_type, W(from), W(tag), comm, &r.handle);
  if (!r.error) r = skein_finish(m, r.handle, 1, 1, stop);
  if (!r.error && r.bytes && r.bytes <= room) memcpy(buf, landing, r.bytes);
  return r;
}

skein_result skein_recv(skein_mpi *m, char *buf, int64_t room, int from, int tag, word comm, int *stop) {
  if (m->bounce_type && room <= BOUNCE) return bounce(m, buf, room, from, tag, comm, stop);
  if (m->overruns || must_probe(m, from)) { // Open MPI's guarded receives are slow. Intel's are not, and it copies a probed message whole.
    skein_result r = skein_probe(m, from, tag, comm, 1, 1, stop);
    return r.error || !r.done ? r : skein_receive_matched(m, r, buf, room);
  }
  skein_result r = m->needs_guards ? skein_start_guarded(m, buf, room, from, tag, comm) : skein_start(m, m->irecv, buf, room, from, tag, comm);
  return r.error ? r : skein_finish(m, r.handle, 1, 1, stop);
}

skein_result skein_sendrecv(skein_mpi *m, char *out, int64_t bytes, int to, int send_tag, char *in, int64_t room, int from,
                            int recv_tag, word comm, int *stop) {
  skein_result sent = skein_start(m, m->isend, out, bytes, to, send_tag, comm);
  if (sent.error) return sent;
  skein_result received = skein_recv(m, in, room, from, recv_tag, comm, stop);
  sent = skein_finish(m, sent.handle, 0, 1, stop);
  return sent.error || !sent.done ? sent : received;
}
