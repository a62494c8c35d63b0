#include "backlog.h"

#include <time.h>

#include "tcp.h"

enum {
  BACKLOG_MOST_WATCHED = 64,
  // The queues are looked at on an idle poll, after BACKLOG_POLLS polls of any outcome: bytes that trickle in keep a
  // waiting rank busy. If those took more than BACKLOG_LONGEST_SPIN_NS of the thread's time, the program was also
  // working between them, and they count for what such polls usually take.
  BACKLOG_POLLS = 8,
  BACKLOG_LONGEST_SPIN_NS = 100000,
  // An interface takes about this long to release even the shortest packet, which compression cannot save.
  BACKLOG_LATENCY_NS = 20000,
  // The other end may put off acknowledging less than this.
  BACKLOG_LEAST_UNACKED = 32 << 10,
  // A look at the queues would add too much to the coding of a shorter piece.
  BACKLOG_LEAST_CODED = 4 << 10,
};

struct backlog_watch {
  struct socket_connection *c;
  struct socket_row *row; // That of the longest write since the connection was last seen drained.
  size_t longest;
  uint32_t unacked;
  int64_t since_ack, between_acks;
};

_Atomic int socket_backlog_count = -1;
_Atomic int64_t socket_backlog_idle_ns;

// A thread that finds the lock taken leaves its sample out.
static pthread_mutex_t backlog_lock = PTHREAD_MUTEX_INITIALIZER;
static struct backlog_watch backlog_watched[BACKLOG_MOST_WATCHED];
static unsigned backlog_turn;
static int64_t backlog_latency_left, backlog_usual_spin;

static _Thread_local unsigned backlog_polls;
static _Thread_local int64_t backlog_sampled;

static int64_t backlog_clock(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

void socket_backlog_watch(struct socket_connection *c, struct socket_row *row, size_t bytes) {
  if (socket_backlog_count < 0 || pthread_mutex_trylock(&backlog_lock)) return;
  const int count = socket_backlog_count;
  struct backlog_watch *w = backlog_watched;
  while (w < backlog_watched + count && w->c != c) w++;
  if (w == backlog_watched + BACKLOG_MOST_WATCHED) w = &backlog_watched[backlog_turn++ % BACKLOG_MOST_WATCHED];
  if (w == backlog_watched + count) atomic_store_explicit(&socket_backlog_count, count + 1, memory_order_relaxed);
  if (w == backlog_watched + count || w->c != c) *w = (struct backlog_watch){.c = c};
  if (2 * bytes > w->longest) w->row = row, w->longest = bytes;
  backlog_latency_left = BACKLOG_LATENCY_NS / socket_rank.terms.sharers; // It counts in the thread's own time.
  pthread_mutex_unlock(&backlog_lock);
}

// The queue of a slower link further on shows only in bytes that are not acknowledged. So does a peer that is not
// reading, but only a link lets the acknowledgements through at an even pace. It gives the time that the link has taken.
static int64_t backlog_follow_acks(struct backlog_watch *w, uint32_t unacked, int64_t elapsed) {
  const int acked = unacked < w->unacked;
  w->unacked = unacked;
  w->since_ack += elapsed;
  if (!acked) return 0;
  const int64_t paced = w->since_ack < 2 * w->between_acks ? w->since_ack : w->between_acks;
  w->between_acks = w->since_ack;
  w->since_ack = 0;
  return paced;
}

// Charges some time to one of the connections whose bytes are on their way, and forgets those that have drained.
static void backlog_charge(int64_t elapsed, int idle) {
  int count = socket_backlog_count;
  const int watched = count;
  for (int looks = 0; looks < watched; looks++) {
    struct backlog_watch *w = &backlog_watched[backlog_turn++ % count];
    const struct socket_queues q = socket_tcp_queues(w->c->object.descriptors ? w->c->object.fd : -1);
    _Atomic int64_t *charged = idle ? &w->row->idle_ns : &w->row->covered_ns;
    if (q.in_host) {
      *charged += elapsed;
      if (idle) socket_backlog_idle_ns += elapsed;
      break;
    }
    if (q.unacked >= BACKLOG_LEAST_UNACKED) *charged += backlog_follow_acks(w, q.unacked, elapsed / watched);
    else *w = backlog_watched[--count];
  }
  atomic_store_explicit(&socket_backlog_count, count, memory_order_relaxed);
}

// It goes by the thread's own time, since a rank that yields its core to another is not idle.
void socket_backlog_sample(int idle) {
  if (++backlog_polls < BACKLOG_POLLS || !idle || pthread_mutex_trylock(&backlog_lock)) return;
  const int error = errno;
  const int64_t now = backlog_clock(CLOCK_THREAD_CPUTIME_ID);
  int64_t spun = now - backlog_sampled;
  if (spun <= BACKLOG_LONGEST_SPIN_NS * backlog_polls / BACKLOG_POLLS && backlog_polls < 8 * BACKLOG_POLLS) {
    backlog_usual_spin += (spun * BACKLOG_POLLS / backlog_polls - backlog_usual_spin) / 8;
    if (socket_backlog_count < 0) socket_backlog_count = 0;
  } else {
    spun = backlog_usual_spin;
  }
  const int64_t latency = spun < backlog_latency_left ? spun : backlog_latency_left;
  backlog_latency_left -= latency;
  if (spun > latency && socket_backlog_count > 0) backlog_charge(spun - latency, 1);
  backlog_sampled = now, backlog_polls = 0;
  pthread_mutex_unlock(&backlog_lock);
  errno = error;
}

int64_t socket_backlog_begin_coding(size_t bytes) {
  backlog_sampled = 0;
  return bytes >= BACKLOG_LEAST_CODED && socket_backlog_count > 0 ? backlog_clock(CLOCK_MONOTONIC) : 0;
}

void socket_backlog_end_coding(int64_t begun) {
  if (!begun || pthread_mutex_trylock(&backlog_lock)) return;
  backlog_charge(backlog_clock(CLOCK_MONOTONIC) - begun, 0);
  pthread_mutex_unlock(&backlog_lock);
}

void socket_backlog_collect(struct socket_row *row, struct socket_waiting *to) {
  *to = (struct socket_waiting){
      .known = socket_backlog_count >= 0, .skipped = atomic_exchange(&row->skipped, 0),
      .idle_ns = atomic_exchange(&row->idle_ns, 0), .covered_ns = atomic_exchange(&row->covered_ns, 0)};
}
