// Makes seeded, legal programs of point-to-point calls, and checks every buffer, status and error.
//
//   messages SEED ROUNDS THREADS
//
// All ranks draw the same sequence of steps, and each makes its own. A step waits only for those
// before it, and uses a wildcard only where one message can match, so each has one right result.
// With 0 threads it calls MPI_Init. It holds floats to SKEIN_BOUND. It prints a hash of all the
// statuses and error classes, and how many values changed.
#include "letter.h"
#include <pthread.h>

enum { MOST = 24, TAGS = 3, UNUSED_TAG = 99, RUNS = 2, MOST_THREADS = 8 };
enum Mode { STANDARD, SYNCHRONOUS, BUFFERED, READY, MODES };
enum Form { BLOCKING, IMMEDIATE, PERSISTENT, FORMS };

#define MUST(call) CHECK((call) == MPI_SUCCESS, "%s failed", #call)

// Either form of a call.
#if MPI_VERSION >= 4
#define EITHER(wide, name, ...) ((wide) ? name##_c(__VA_ARGS__) : name(__VA_ARGS__))
#else
#define EITHER(wide, name, ...) ((void)(wide), name(__VA_ARGS__))
#endif

// Open MPI 4.1 may write all of a message that is too long, if the buffer has no gaps. A persistent
// buffered send may send the wrong bytes from its second start on.
#ifdef OPEN_MPI
enum { LIKE_OPEN_MPI = 1 };
#else
enum { LIKE_OPEN_MPI = 0 };
#endif

// MPICH 5.0 itself lets some receives that are too short succeed, as does MVAPICH 4.1. Its
// MPI_Request_get_status leaves a persistent request inactive. The standard ABI's header names no version.
#if !defined OPEN_MPI && (!defined MPICH_NUMVERSION || MPICH_NUMVERSION >= 40100000)
enum { LIKE_MPICH_5 = 1 };
#else
enum { LIKE_MPICH_5 = 0 };
#endif

typedef struct {
  End end;
  MPI_Request request;
  int active, persistent;
} Side;

typedef struct {
  int from, to, tag;
  int answered;  // The next letter goes back, and the two may be one exchange.
  int withheld;  // It is never sent, and its receive is cancelled.
  int exchanged; // By a call that does not block, whose status MPICH 4.0 leaves unset.
  Content content;
  Side out, in;
  int sent, matched, posted; // All ranks know these.
  MPI_Message message;
} Letter;

typedef struct {
  MPI_Comm base, comm;
  uint64_t seed, state, hash;
  long changed;
  int n, run;
  Letter letters[MOST];
} Round;

static int rounds, thread_count;
static double tolerance;

static int pick(Round *r, int n) { return mix(++r->state) % n; }
static int truncates(const Letter *l) { return l->in.end.capacity < l->content.length && !l->withheld; }

static void describe(const Round *r, const Letter *l, const char *what) {
  snprintf(doing, sizeof doing, "round %llx, run %d, %s of letter %d: %d of kind %d in shape %d, from rank %d to %d, into %d in shape %d",
           (unsigned long long)r->seed, r->run, what, (int)(l - r->letters), l->content.length, l->content.kind, l->out.end.shape, l->from, l->to,
           l->in.end.capacity, l->in.end.shape);
}

static int class_of(int error) { return MPI_Error_class(error, &error), error; }

static int is_of(const Letter *l, const MPI_Status *status) { return status->MPI_SOURCE == l->from && status->MPI_TAG == l->tag; }

static void check_status(const Letter *l, const MPI_Status *status) {
  int bytes, doubles;
  MPI_Get_count(status, MPI_BYTE, &bytes), MPI_Get_count(status, MPI_DOUBLE, &doubles);
  CHECK(is_of(l, status), "the status has source %d and tag %d", status->MPI_SOURCE, status->MPI_TAG);
  CHECK(bytes == l->content.length * SIZES[l->content.kind], "the status has %d bytes", bytes);
  CHECK(doubles == (bytes % 8 ? MPI_UNDEFINED : bytes / 8), "the status has %d doubles", doubles);
}

// What a truncated receive leaves in its own elements is undefined.
static void check_truncated(Letter *l) {
  End *e = &l->in.end;
  if (LIKE_OPEN_MPI && (is_solid(e, &l->content) || e->capacity <= e->block)) return;
  for (int i = 0; i < e->capacity; i++) memset(e->memory + place_of(e, i), UNTOUCHED, SIZES[l->content.kind]);
  check_end(e, &l->content, 0, 0);
}

// The status is null if it was ignored.
static void received(Round *r, Letter *l, int error, const MPI_Status *status) {
  describe(r, l, "the end of the receive");
  CHECK(class_of(error) == (truncates(l) ? MPI_ERR_TRUNCATE : MPI_SUCCESS), "the error's class is %d", class_of(error));
  r->hash += mix(l->content.key + class_of(error));
  int cancelled = l->withheld;
  if (status && !error && !l->exchanged) MPI_Test_cancelled(status, &cancelled);
  CHECK(cancelled == l->withheld, "the status says cancelled %d", cancelled);
  if (error) return check_truncated(l);
  if (status && !cancelled && !l->exchanged) check_status(l, status);
  const int lossy = l->content.kind <= FLOATS && l->out.end.shape != PACKED;
  r->changed += check_end(&l->in.end, &l->content, cancelled ? 0 : l->content.length, lossy ? tolerance : 0);
}

// A program may do what it likes with the buffer now.
static void sent(Round *r, Letter *l, int error) {
  describe(r, l, "the end of the send");
  MUST(error);
  check_end(&l->out.end, &l->content, l->content.length, 0);
  memset(l->out.end.memory, 0, l->out.end.bytes);
}

// Whether a receive with this source and tag could get the letter first, among those of its sender.
static int is_next(const Round *r, const Letter *l, int tag) {
  for (const Letter *k = r->letters; k < l; k++)
    if (!k->matched && !k->withheld && k->from == l->from && k->to == l->to && (tag == MPI_ANY_TAG || tag == k->tag)) return 0;
  return !l->matched && (tag == MPI_ANY_TAG || tag == l->tag);
}

static int has_rival(const Round *r, const Letter *l, int tag) {
  for (const Letter *k = r->letters; k < r->letters + r->n; k++)
    if (k->to == l->to && k->from != l->from && !k->withheld && is_next(r, k, tag)) return 1;
  return 0;
}

typedef struct {
  int source, tag;
} Pattern;

static Pattern pattern_for(Round *r, const Letter *l) {
  const int tag = pick(r, 2) && !l->withheld && is_next(r, l, MPI_ANY_TAG) ? MPI_ANY_TAG : l->tag;
  return (Pattern){pick(r, 2) && !has_rival(r, l, tag) ? MPI_ANY_SOURCE : l->from, tag};
}

// From any source, it may find another letter.
static void probe(Round *r, const Letter *l) {
  Pattern p = pattern_for(r, l);
  const int waits = pick(r, 2), any = !pick(r, 3);
  if (rank != l->to) return;
  describe(r, l, "a probe");
  MPI_Status status;
  for (int found = 0; !found;)
    if ((found = waits)) MUST(MPI_Probe(any ? MPI_ANY_SOURCE : p.source, p.tag, r->comm, &status));
    else MUST(MPI_Iprobe(any ? MPI_ANY_SOURCE : p.source, p.tag, r->comm, &found, &status));
  for (const Letter *k = r->letters; k < r->letters + r->n && any; k++)
    if (k->to == rank && is_of(k, &status) && is_next(r, k, p.tag)) l = k;
  check_status(l, &status);
}

static void match(Round *r, Letter *l) {
  const Pattern p = pattern_for(r, l);
  const int waits = pick(r, 2), ignores = !pick(r, 4);
  l->matched = 1;
  if (rank != l->to) return;
  describe(r, l, "a matched probe");
  MPI_Status status, *given = ignores ? MPI_STATUS_IGNORE : &status;
  for (int found = 0; !found;)
    if ((found = waits)) MUST(MPI_Mprobe(p.source, p.tag, r->comm, &l->message, given));
    else MUST(MPI_Improbe(p.source, p.tag, r->comm, &found, &l->message, given));
  if (!ignores) check_status(l, &status);
}

static void start(Side *s, int all) {
  MUST(all ? MPI_Startall(1, &s->request) : MPI_Start(&s->request));
  s->persistent = 1;
}

static void receive(Round *r, Letter *l) {
  const int was_matched = l->matched, wide = pick(r, 2), ignores = !pick(r, 4), frees_type = pick(r, 2);
  enum Form form = pick(r, was_matched ? PERSISTENT : FORMS);
  const Pattern p = pattern_for(r, l);
  if (form == BLOCKING && !l->sent) form = IMMEDIATE;
  l->matched = l->posted = 1;
  if (rank != l->to) return;
  describe(r, l, "the receive");
  Side *s = &l->in;
  End *e = &s->end;
  MPI_Status status, *given = ignores ? MPI_STATUS_IGNORE : &status;
  if (form == BLOCKING) {
    const int error = was_matched ? EITHER(wide, MPI_Mrecv, e->buffer, e->count, e->type, &l->message, given)
                                  : EITHER(wide, MPI_Recv, e->buffer, e->count, e->type, p.source, p.tag, r->comm, given);
    return received(r, l, error, ignores ? NULL : &status);
  }
  if (was_matched) MUST(EITHER(wide, MPI_Imrecv, e->buffer, e->count, e->type, &l->message, &s->request));
  else if (form == IMMEDIATE) MUST(EITHER(wide, MPI_Irecv, e->buffer, e->count, e->type, p.source, p.tag, r->comm, &s->request));
  else if (s->request == MPI_REQUEST_NULL) MUST(EITHER(wide, MPI_Recv_init, e->buffer, e->count, e->type, p.source, p.tag, r->comm, &s->request));
  CHECK(!was_matched || l->message == MPI_MESSAGE_NULL, "the message is not null");
  if (frees_type && (r->run == RUNS - 1 || (form == PERSISTENT && !truncates(l)))) free_type(e);
  if (form == PERSISTENT) start(s, wide);
  s->active = 1;
}

#define IN_MODE(mode, wide, standard, synchronous, buffered, ready, ...)      \
  (mode == STANDARD      ? EITHER(wide, MPI_##standard, __VA_ARGS__)          \
   : mode == SYNCHRONOUS ? EITHER(wide, MPI_##synchronous, __VA_ARGS__)       \
   : mode == BUFFERED    ? EITHER(wide, MPI_##buffered, __VA_ARGS__)          \
                         : EITHER(wide, MPI_##ready, __VA_ARGS__))

static void send_in(Round *r, Letter *l, enum Form form, enum Mode mode) {
  const int wide = pick(r, 2), frees_type = pick(r, 2), may_free = !is_mvapich(); // Its own may abort or crash.
  const int frees_request = (!pick(r, 6) && may_free) || (LIKE_OPEN_MPI && form == PERSISTENT && mode == BUFFERED);
  l->sent = 1;
  if (rank != l->from) return;
  describe(r, l, "the send");
  Side *s = &l->out;
  End *e = &s->end;
#define ARGUMENTS e->buffer, e->count, e->type, l->to, l->tag, r->comm
  if (form == BLOCKING) return sent(r, l, IN_MODE(mode, wide, Send, Ssend, Bsend, Rsend, ARGUMENTS));
  if (form == IMMEDIATE) MUST(IN_MODE(mode, wide, Isend, Issend, Ibsend, Irsend, ARGUMENTS, &s->request));
  else if (s->request == MPI_REQUEST_NULL) MUST(IN_MODE(mode, wide, Send_init, Ssend_init, Bsend_init, Rsend_init, ARGUMENTS, &s->request));
  if (frees_type && (r->run == RUNS - 1 || (form == PERSISTENT && !frees_request))) free_type(e);
  if (form == PERSISTENT) start(s, wide);
  if (frees_request) MUST(MPI_Request_free(&s->request));
  s->active = !frees_request;
}

// One rank's part, when two send to each other.
static void exchange(Round *r, Letter *out, Letter *in) {
  const Pattern p = pattern_for(r, in);
  const int replaces = in->in.end.shape == out->out.end.shape && in->in.end.capacity == out->content.length &&
                       in->content.kind == out->content.kind;
  const int wide = pick(r, 2), waits = pick(r, 2) || MPI_VERSION < 4 || truncates(in);
  out->sent = in->matched = in->posted = 1;
  if (rank != out->from) return;
  describe(r, in, "the exchange");
  End *o = &out->out.end, *i = &in->in.end;
  if (replaces) draw(i, &out->content, out->content.length, i->memory);
#define REPLACED i->buffer, i->count, i->type, out->to, out->tag, p.source, p.tag, r->comm
#define BOTH o->buffer, o->count, o->type, out->to, out->tag, i->buffer, i->count, i->type, p.source, p.tag, r->comm
#if MPI_VERSION >= 4
  if (!waits && o->shape == PLAIN && i->shape == PLAIN) { // MPICH's own fail on derived types.
    MUST(replaces ? EITHER(wide, MPI_Isendrecv_replace, REPLACED, &in->in.request) : EITHER(wide, MPI_Isendrecv, BOTH, &in->in.request));
    in->in.active = in->exchanged = 1;
    return;
  }
#endif
  (void)waits;
  MPI_Status status;
  received(r, in, replaces ? EITHER(wide, MPI_Sendrecv_replace, REPLACED, &status) : EITHER(wide, MPI_Sendrecv, BOTH, &status), &status);
  sent(r, out, MPI_SUCCESS);
}

static void send_next(Round *r, Letter *l) {
  const int can_meet = l->from != l->to && is_next(r, l, l->tag);
  if (l->answered && can_meet && is_next(r, l + 1, l[1].tag)) return exchange(r, l, l + 1), exchange(r, l + 1, l);
  enum Mode mode = pick(r, MODES);
  enum Form form = pick(r, FORMS);
  if (mode == READY && !l->posted) mode = STANDARD;
  if (mode == READY) MPI_Barrier(r->base);
  const int blocks = form == BLOCKING && mode != BUFFERED && !l->posted;
  send_in(r, l, blocks && !can_meet ? IMMEDIATE : form, mode);
  if (!blocks || !can_meet) return;
  if (pick(r, 2)) probe(r, l);
  if (!pick(r, 3)) match(r, l);
  receive(r, l);
}

// The requests of one call.
typedef struct {
  int n, left, fails;
  MPI_Request requests[2 * MOST];
  Letter *letters[2 * MOST];
  Side *sides[2 * MOST];
} Set;

static void ended(Round *r, Set *set, int i, int error, const MPI_Status *status) {
  CHECK(i >= 0 && i < set->n && set->sides[i]->active, "request %d has ended, but is not active", i);
  Side *s = set->sides[i];
  CHECK(error || (set->requests[i] == MPI_REQUEST_NULL) != s->persistent, "request %d has the wrong handle", i);
  s->active = 0, set->left--;
  if (s == &set->letters[i]->in) received(r, set->letters[i], error, status);
  else sent(r, set->letters[i], error);
}

static int is_lost(const Set *set, int i) { return LIKE_MPICH_5 && set->sides[i]->persistent; }

// The buffer is the program's as soon as this says so, and a cancel comes too late.
static int has_status(Round *r, Set *set, int i) {
  Letter *l = set->letters[i];
  MPI_Status status;
  int done;
  if (set->sides[i] != &l->in || truncates(l)) return 1;
  MUST(MPI_Request_get_status(set->requests[i], &done, &status));
  if (done) received(r, l, MPI_SUCCESS, &status);
  if (done && !l->withheld && !l->exchanged && l->content.key % 2 && !is_lost(set, i)) MUST(MPI_Cancel(&set->requests[i]));
  return done;
}

enum Way { WAIT, TEST, GET_STATUS, WAITANY, TESTANY, WAITSOME, TESTSOME, WAITALL, TESTALL, WAYS };

static void attempt(Round *r, Set *set, enum Way way, int i, int ignores) {
  MPI_Status statuses[2 * MOST], *one = ignores ? MPI_STATUS_IGNORE : statuses, *many = ignores ? MPI_STATUSES_IGNORE : statuses;
  MPI_Request *requests = set->requests;
  int n = set->n, done = 1, count = way >= WAITALL ? n : 1, which[2 * MOST] = {i}, error;
  switch (way) {
  case GET_STATUS:
    if (!has_status(r, set, i)) return;
    ignores |= is_lost(set, i); // fall through
  case WAIT: error = MPI_Wait(&requests[i], one); break;
  case TEST: error = MPI_Test(&requests[i], &done, one); break;
  case WAITANY: error = MPI_Waitany(n, requests, which, one); break;
  case TESTANY: error = MPI_Testany(n, requests, which, &done, one); break;
  case WAITSOME: error = MPI_Waitsome(n, requests, &count, which, many); break;
  case TESTSOME: error = MPI_Testsome(n, requests, &count, which, many); break;
  case WAITALL: error = MPI_Waitall(n, requests, many); break;
  default: error = MPI_Testall(n, requests, &done, many);
  }
  const int each = way >= WAITSOME && error;
  CHECK(!each || (set->fails && class_of(error) == MPI_ERR_IN_STATUS), "way %d gave the class %d", way, class_of(error));
  for (int k = 0; k < count && (done || each); k++) {
    if (way >= WAITALL && (!set->sides[k]->active || (each && statuses[k].MPI_ERROR == MPI_ERR_PENDING))) continue;
    ended(r, set, way >= WAITALL ? k : which[k], each ? statuses[k].MPI_ERROR : error, ignores ? NULL : &statuses[k]);
  }
}

// Each rank completes some of its requests that can end, or all.
static void complete(Round *r, int all) {
  Set set = {0};
  enum Way way = pick(r, WAYS);
  const int ignores = !pick(r, 4), first = pick(r, MOST);
  for (int k = 0; k < 2 * r->n; k++) {
    Letter *l = &r->letters[(k / 2 + first) % r->n];
    Side *s = k % 2 ? &l->out : &l->in;
    const int chosen = pick(r, 2) || all;
    if (!chosen || !s->active || !l->posted || !(l->sent || l->withheld)) continue;
    // Open MPI's calls on many requests may hide the error of a persistent one. On an error, those on any or some may
    // free other requests that are still pending. With threads, they may hang on any error.
    const int fails = s == &l->in && truncates(l), early = way >= WAITANY && way <= TESTSOME;
    if (LIKE_OPEN_MPI && fails && way > GET_STATUS && (s->persistent || early || thread_count)) way = WAIT;
    if (l->withheld) MUST(MPI_Cancel(&s->request));
    set.fails |= fails;
    set.requests[set.n] = s->request, set.letters[set.n] = l, set.sides[set.n++] = s;
  }
  set.left = set.n;
  for (int i = 0; set.left; i = (i + 1) % set.n) {
    snprintf(doing, sizeof doing, "round %llx, run %d, way %d", (unsigned long long)r->seed, r->run, way);
    if (set.sides[i]->active) attempt(r, &set, way, i, ignores && !set.fails);
  }
  for (int i = 0; i < set.n; i++) set.sides[i]->request = set.requests[i];
}

static int is_under_way(const Round *r) {
  for (const Letter *l = r->letters; l < r->letters + r->n; l++)
    if (!l->posted || !(l->sent || l->withheld)) return 0;
  return 1;
}

static void step(Round *r) {
  Letter *l = &r->letters[pick(r, r->n)], *unsent = r->letters;
  while (unsent < r->letters + r->n && (unsent->sent || unsent->withheld)) unsent++;
  const int what = pick(r, 12), is_due = is_next(r, l, l->tag);
  if (what < 4 && unsent < r->letters + r->n) send_next(r, unsent);
  else if (what == 4) complete(r, 0);
  else if (what < 8 && is_due && l->sent) probe(r, l);
  else if (what == 8 && is_due && l->sent) match(r, l);
  else if (what > 8 && (is_due || (l->matched && !l->posted))) receive(r, l);
}

static int draw_length(Round *r, enum Kind kind) {
  const int bytes = pick(r, 8) ? 512 + pick(r, 1024 << pick(r, pick(r, 8) ? 5 : 9)) : pick(r, 100);
  if (kind == BYTES && pick(r, 2)) return (bytes | (bytes < 8000 ? 31 : 255)) - (pick(r, 2) ? 2 : 10); // Odd lengths.
  return bytes / SIZES[kind] & (pick(r, 2) ? ~3 : ~0);
}

static void draw_letter(Round *r, Letter *l) {
  const Letter *asked = l > r->letters && l[-1].answered ? l - 1 : NULL;
  *l = (Letter){.in.request = MPI_REQUEST_NULL, .out.request = MPI_REQUEST_NULL};
  l->from = pick(r, ranks), l->to = pick(r, 10) ? (l->from + 1 + pick(r, ranks - 1)) % ranks : l->from;
  l->withheld = !pick(r, 12) && !asked, l->tag = l->withheld ? UNUSED_TAG : pick(r, TAGS);
  l->answered = !pick(r, 5) && !asked && !l->withheld && l + 1 < r->letters + r->n;
  Content *c = &l->content;
  // MPICH 4.0 fails where its fragments split an MPI_DOUBLE_INT, and may write past a message of them.
  c->kind = pick(r, LIKE_OPEN_MPI ? KINDS : PAIRS), c->texture = pick(r, 3), c->length = draw_length(r, c->kind);
  enum Shape out = pick(r, 3) ? pick(r, SHAPES) : PLAIN, in = pick(r, 3) ? pick(r, SHAPES) : PLAIN;
  if (l->answered && pick(r, 2)) in = out;
  if (asked) l->from = asked->to, l->to = asked->from;
  if (asked && pick(r, 2)) *c = asked->content, in = asked->out.end.shape, out = asked->in.end.shape;
  int capacity = c->length + (pick(r, 3) ? 0 : pick(r, 2000));
  if (!pick(r, 10) && c->length > 1 && l->from != l->to && !LIKE_MPICH_5) capacity = pick(r, 2) ? c->length - 1 : 1 + pick(r, c->length - 1);
  open_end(&l->out.end, c, out, c->length), open_end(&l->in.end, c, in, capacity);
}

// The second run makes the same steps on other values, and starts the persistent requests again.
static void run_round(Round *r, uint64_t seed) {
  r->seed = r->state = seed, r->n = 1 + pick(r, MOST), r->comm = r->base;
  if (!pick(r, 3)) MPI_Comm_dup(r->base, &r->comm);
  for (int i = 0; i < r->n; i++) draw_letter(r, &r->letters[i]);
  const uint64_t steps = r->state;
  for (r->run = 0; r->run < RUNS; r->run++) {
    int fails = 0;
    for (Letter *l = r->letters; l < r->letters + r->n; l++) {
      l->sent = l->matched = l->posted = l->exchanged = 0, l->content.key = mix(seed + r->run * MOST + (l - r->letters));
      if (rank == l->from) draw(&l->out.end, &l->content, l->content.length, l->out.end.memory);
      if (rank == l->to) draw(&l->in.end, &l->content, 0, l->in.end.memory);
      fails |= truncates(l);
    }
    for (r->state = steps; !is_under_way(r);) step(r);
    if (r->run == RUNS - 1 && r->comm != r->base && !fails) MPI_Comm_free(&r->comm);
    complete(r, 1);
    MPI_Barrier(r->base);
  }
  for (Letter *l = r->letters; l < r->letters + r->n; l++) {
    if (l->in.request != MPI_REQUEST_NULL) MUST(MPI_Request_free(&l->in.request));
    if (l->out.request != MPI_REQUEST_NULL) MUST(MPI_Request_free(&l->out.request));
    close_end(&l->in.end), close_end(&l->out.end);
  }
  if (r->comm != r->base && r->comm != MPI_COMM_NULL) MPI_Comm_free(&r->comm);
}

static void *run_thread(void *argument) {
  Round *r = argument;
  const uint64_t seed = r->seed;
  for (int i = 0; i < rounds; i++) run_round(r, mix(seed + i));
  return NULL;
}

int main(int argc, char **argv) {
  CHECK(argc == 4 && atoi(argv[3]) <= MOST_THREADS, "usage: messages SEED ROUNDS THREADS");
  const int n = thread_count = atoi(argv[3]), room = 64 << 20;
  const char *bound = getenv("SKEIN_BOUND");
  rounds = atoi(argv[2]), tolerance = bound && strchr(bound, ':') ? atof(strchr(bound, ':') + 1) * (*bound == 'r' ? 2 : 1) : 0;
  int provided = MPI_THREAD_MULTIPLE;
  MUST(n ? MPI_Init_thread(NULL, NULL, provided, &provided) : MPI_Init(NULL, NULL));
  CHECK(provided == MPI_THREAD_MULTIPLE, "MPI has no threads");
  join_world();
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN), MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Buffer_attach(malloc(room), room);

  static Round threads[MOST_THREADS];
  pthread_t ids[MOST_THREADS];
  threads[0].base = WORLD, threads[0].seed = mix(atoi(argv[1]));
  for (int i = 1; i < n; i++) MPI_Comm_dup(WORLD, &threads[i].base), threads[i].seed = mix(~threads[i - 1].seed);
  for (int i = 1; i < n; i++) pthread_create(&ids[i], NULL, run_thread, &threads[i]);
  run_thread(&threads[0]);
  uint64_t sums[] = {threads[0].hash, threads[0].changed};
  for (int i = 1; i < n; i++) pthread_join(ids[i], NULL), sums[0] += threads[i].hash, sums[1] += threads[i].changed;
  MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_UINT64_T, MPI_SUM, WORLD);
  if (rank == 0) printf("hash %llx\nchanged %llu\n", (unsigned long long)sums[0], (unsigned long long)sums[1]), fflush(stdout);
  return MPI_Finalize();
}
