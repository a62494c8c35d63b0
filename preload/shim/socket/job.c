#include "job.h"

#include <stdlib.h>

#include "../../core/constants.h"
#include "backlog.h"
#include "greeting.h"
#include "ready.h"
#include "stream.h"
#include "table.h"
#include "tcp.h"

static pthread_mutex_t job_closed_lock = PTHREAD_MUTEX_INITIALIZER;
static struct socket_totals job_closed;
static int64_t *job_closed_sent_to; // By endpoint. It is null until a connection to one closes.

static int job_compare(const void *wanted, const void *listed) {
  const struct socket_endpoint *a = wanted, *b = listed;
  const int order = memcmp(a->address, b->address, sizeof a->address);
  return order || !a->port ? order : a->port - b->port;
}

const struct socket_endpoint *socket_job_endpoint(const struct socket_endpoint *wanted) {
  return socket_rank.endpoint_count ? bsearch(wanted, socket_rank.endpoints, socket_rank.endpoint_count, sizeof *wanted, job_compare) : NULL;
}

// An accepted connection stays whatever its source, since a router may have rewritten that.
int socket_job_place(struct socket_connection *c) {
  const enum socket_stage stage = socket_rank.stage;
  if (stage < SOCKET_COUNTING) return 1;
  const struct socket_endpoint *other = socket_job_endpoint(&c->other_end);
  if (other) c->counted = 1;
  else if (!c->accepted) {
    socket_job_forget_object(c);
    return 1;
  }

  const int greets = c->accepted ? stage >= SOCKET_LISTENING : stage == SOCKET_OFFERING && other->accepts && !socket_rank.stopped;
  if (!greets) return 1;
  if (!socket_stream_lock(&c->in.lock)) return 0;
  if (c->accepted) socket_greeting_expect(c);
  else socket_greeting_begin(c);
  pthread_mutex_unlock(&c->in.lock);
  return 1;
}

static void job_add(struct socket_totals *t, int64_t *sent_to, const struct socket_connection *c, int fd) {
  struct socket_tcp_info info;
  if (c->object.kind != SOCKET_CONNECTION || !c->counted) return;
  socket_tcp_info(fd, &info);
  t->connections++;
  t->compressing += c->piece != 0;
  t->segments += info.segments_out;
  if (info.segment_bytes) t->spared_segments += (int64_t)(c->out.plain - c->out.wire) / info.segment_bytes;
  t->plain += c->out.plain;
  t->wire += c->out.wire;
  t->framed += c->out.framed;
  t->frames += c->out.frames;
  t->writes += c->out.writes;
  if (info.least_round_trip != UINT32_MAX) t->round_trips += c->out.writes * info.least_round_trip;
  t->busy += info.busy - info.receiver_limited;
  if (t != &job_closed) t->memory += c->in.input.room + c->in.queue.room + c->out.unsent.room;
  const struct socket_endpoint *other = sent_to ? socket_job_endpoint(&c->other_end) : NULL;
  if (other) sent_to[other - socket_rank.endpoints] += c->out.wire + (int64_t)SEGMENT_BYTES * info.segments_out;
}

void socket_job_count(struct socket_totals *totals, int64_t *sent_to) {
  pthread_mutex_lock(&job_closed_lock);
  *totals = job_closed;
  for (int i = 0; sent_to && job_closed_sent_to && i < socket_rank.endpoint_count; i++) sent_to[i] += job_closed_sent_to[i];
  pthread_mutex_unlock(&job_closed_lock);
  totals->idle_ns = socket_backlog_idle_ns;
  struct socket_connection *c;
  for (int fd = 0; (c = socket_table_next(&fd)); socket_object_release(c)) job_add(totals, sent_to, c, fd - 1);
}

void socket_job_forget(int fd, int open) {
  const int error = errno;
  struct socket_connection *c = socket_job_is_own_process() ? socket_table_remove(fd) : NULL;
  if (!c) return;
  if (open) socket_stream_finish(c, fd, SHUT_RDWR);
  socket_ready_forget(c);
  pthread_mutex_lock(&job_closed_lock);
  if (c->object.kind == SOCKET_CONNECTION && c->counted && !job_closed_sent_to) job_closed_sent_to = calloc(socket_rank.endpoint_count, sizeof *job_closed_sent_to);
  job_add(&job_closed, job_closed_sent_to, c, open ? fd : -1);
  pthread_mutex_unlock(&job_closed_lock);
  socket_object_release(c);
  errno = error;
}

void socket_job_forget_object(struct socket_connection *c) {
  for (int left = c->object.descriptors; left && socket_table_peek(c->object.fd) == c; left--) socket_job_forget(c->object.fd, 0);
}
