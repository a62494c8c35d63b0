// Makes seeded random batches of collectives that are in flight together, beside the program's
// own messages, and compares each with MPI's own.
//
//   inflight SEED BATCHES FORMS THREADS
//
// FORMS has the first letter of each form to draw from: blocking, immediate, persistent.
// With 0 threads it calls MPI_Init, and otherwise asks for MPI_THREAD_MULTIPLE.
// It holds results to SKEIN_BOUND, with every call lossy, and prints how many values changed.
#include "complete.h"
#include "oracle.h"
#include <pthread.h>

enum { POOL = 3, FEW = 6, MANY = 40, RUNS = 3, MOST_THREADS = 16, LETTER = 3000 };

// Open MPI 4.1 crashes if a pending collective's communicator is freed, or a persistent one's type.
#ifdef OPEN_MPI
enum { KEEPS_FREED = 0 };
#else
enum { KEEPS_FREED = 1 };
#endif

static int batches;
static const char *forms;

typedef struct {
  MPI_Comm comm, tested; // as a Step's
} Pair;

// The set holds the receive of a letter, a request for each step, and the letter's send.
typedef struct {
  Set set;
  uint64_t seed;
  int n;
  Step steps[MANY];
  enum Form forms[MANY];
  int letter[LETTER], received[LETTER];
} Batch;

static int common(const Batch *b, int purpose, int n) { return mix(b->seed + mix(purpose)) % n; }
static int own(const Batch *b, int purpose, int n) { return common(b, purpose + 100000 * (rank + 1), n); }

static MPI_Request *request_of(Batch *b, int i) { return &b->set.requests[i + 1]; }
static int previous(void) { return (rank + ranks - 1) % ranks; }

static void check_completion(Set *set, int i, const MPI_Status *status) {
  Batch *b = (Batch *)set;
  if (i > 0 && i <= b->n) compare(&b->steps[i - 1], b->forms[i - 1]);
  if (i > 0) return;
  int count = LETTER, tag = common(b, 1, 16);
  if (status) MPI_Get_count(status, MPI_INT, &count);
  CHECK(!status || (status->MPI_SOURCE == previous() && status->MPI_TAG == tag && count == LETTER), "the letter's status is wrong");
  for (int k = 0; k < LETTER; k++) CHECK(b->received[k] == previous() + tag + k, "the letter's word %d is %d", k, b->received[k]);
}

static enum Form draw_form(const Batch *b, int i) { return form_of(forms[common(b, 100 + i, strlen(forms))]); }

// Makes the call. Some ranks then free its types, whose handles the next types will take.
static void call_step(Batch *b, int i) {
  Step *s = &b->steps[i];
  *request_of(b, i) = call(s, b->forms[i]);
  if (own(b, 200 + i, 2) && (KEEPS_FREED || b->forms[i] != PERSISTENT)) free_tested_type(&s->send), free_tested_type(&s->recv);
}

// Starts the active persistent requests that are this rank's to start in this turn, in an order of its own.
static void start_persistent(Batch *b, int turn) {
  MPI_Request requests[MANY];
  int n = 0;
  for (int i = 0; i < b->n; i++) {
    if (b->forms[i] != PERSISTENT || !b->set.active[i + 1] || own(b, 300 + i, 2) != turn) continue;
    int place = own(b, 400 + i, n + 1);
    requests[n] = *request_of(b, i);
    MPI_Request other = requests[place];
    requests[place] = requests[n], requests[n++] = other;
  }
  if (own(b, 2 + turn, 2)) MUST(MPI_Startall(n, requests));
  else
    for (int k = 0; k < n; k++) MUST(MPI_Start(&requests[k]));
}

// The persistent Allgather, Gather and Scatter of MPICH 4.0 and MVAPICH 4.1 send stale data from their second start on.
#if defined MPICH_NUMVERSION && MPICH_NUMVERSION < 50000000
enum { SENDS_STALE = 1 };
#else
enum { SENDS_STALE = 0 };
#endif

static int restarts(const Batch *b, int i) {
  enum Call call = b->steps[i].call;
  return b->forms[i] == PERSISTENT && !(SENDS_STALE && (call == ALLGATHER || call == GATHER || call == SCATTER));
}

// Every run starts most of the persistent steps, and the first starts the others too.
static void start_run(Batch *b, int run, MPI_Comm base, int *running) {
  Set *set = &b->set;
  for (int i = 0; i < b->n; i++) {
    running[i] = restarts(b, i) ? common(b, 500 + i, 4) > 0 : run == 0;
    set->active[i + 1] = running[i] && b->forms[i] != BLOCKING;
    if (running[i] && run > 0) renew_inputs(&b->steps[i]);
    if (running[i]) call_oracle(&b->steps[i]);
  }
  if (own(b, 4, 16) == 0) usleep(2000); // a slow rank

  int tag = common(b, 1, 16);
  for (int k = 0; k < LETTER; k++) b->letter[k] = rank + tag + k, b->received[k] = -1;
  set->active[0] = set->active[b->n + 1] = 1;
  MPI_Irecv(b->received, LETTER, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, base, &set->requests[0]);
  start_persistent(b, 0);
  for (int i = 0; i < b->n; i++) {
    if (!running[i] || b->forms[i] == PERSISTENT) continue;
    call_step(b, i);
    if (b->forms[i] == BLOCKING) compare(&b->steps[i], BLOCKING);
  }
  start_persistent(b, 1);
  MPI_Isend(b->letter, LETTER, MPI_INT, (rank + 1) % ranks, tag, base, &set->requests[b->n + 1]);
}

static Pair draw_pair(MPI_Comm base, uint64_t seed) {
  Pair pair;
  pair.comm = draw_communicator(base, seed), pair.tested = draw_communicator(base, seed);
  return pair;
}

// Frees the pair's tested communicator, and returns its other.
static MPI_Comm replace(Pair *pair, MPI_Comm base, uint64_t seed) {
  MPI_Comm other = pair->comm;
  MPI_Comm_free(&pair->tested);
  *pair = draw_pair(base, seed);
  return other;
}

// The pool's last pair tests the base itself.
static void run_batch(Pair pool[POOL + 1], uint64_t seed) {
  MPI_Comm base = pool[POOL].tested, retired = MPI_COMM_NULL;
  Batch *b = calloc(1, sizeof *b);
  b->seed = seed;
  b->n = 1 + common(b, 5, common(b, 6, 8) ? FEW : MANY);
  b->set = (Set){.n = b->n + 2, .on_completion = check_completion};
  int runs = 1, running[MANY], together = common(b, 7, 2);
  for (int i = 0; i < b->n; i++) {
    Pair pair = pool[common(b, 600 + (together ? 0 : i), POOL + 1)];
    draw_step(&b->steps[i], pair.comm, mix(seed + i));
    b->steps[i].tested = pair.tested;
    b->forms[i] = draw_form(b, i);
    if (b->forms[i] == PERSISTENT) runs = RUNS;
    // Both MPIs hang in some persistent collectives of one rank.
    if (b->forms[i] == PERSISTENT && b->steps[i].size == 1) b->forms[i] = BLOCKING;
    b->set.persistent[i + 1] = b->forms[i] == PERSISTENT;
    *request_of(b, i) = MPI_REQUEST_NULL;
    if (b->forms[i] == PERSISTENT) call_step(b, i);
  }

  int replaced = common(b, 8, 3) ? POOL : common(b, 600, POOL + 1);
  for (int run = 0; run < runs; run++) {
    b->seed = mix(b->seed);
    start_run(b, run, base, running);
    if (KEEPS_FREED && run == runs - 1 && replaced < POOL) retired = replace(&pool[replaced], base, b->seed >> 8);
    b->set.ignore_statuses = own(b, 9, 2);
    complete(&b->set, own(b, 10, WAYS), own(b, 11, b->set.n));
    for (int i = 0; i < b->n; i++)
      if (running[i]) describe(&b->steps[i], b->forms[i]), compare_ranks(&b->steps[i]);
  }

  for (int i = 0; i < b->n; i++) {
    if (b->forms[i] == PERSISTENT) MUST(MPI_Request_free(request_of(b, i)));
    CHECK(*request_of(b, i) == MPI_REQUEST_NULL, "a freed request is not null");
    free_step(&b->steps[i]);
  }
  if (!KEEPS_FREED && replaced < POOL) retired = replace(&pool[replaced], base, b->seed >> 8);
  if (retired != MPI_COMM_NULL) MPI_Comm_free(&retired);
  free(b);
}

typedef struct {
  pthread_t id;
  MPI_Comm base;
  uint64_t seed;
  long changed;
} Thread;

static void *run_thread(void *argument) {
  Thread *t = argument;
  Pair pool[POOL + 1] = {[POOL].tested = t->base};
  MPI_Comm_dup(t->base, &pool[POOL].comm);
  for (int i = 0; i < POOL; i++) pool[i] = draw_pair(t->base, i + 1);
  for (int batch = 0; batch < batches; batch++) run_batch(pool, mix(t->seed + batch));
  t->changed = changed;
  return NULL;
}

int main(int argc, char **argv) {
  CHECK(argc == 5 && atoi(argv[4]) <= MOST_THREADS, "usage: inflight SEED BATCHES FORMS THREADS");
  int n = atoi(argv[4]);
  batches = atoi(argv[2]), forms = argv[3];
  start_mpi(n ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
  // Open MPI sets topologies up at their first use, and crashes if two threads get there together.
  MPI_Comm first;
  MPI_Cart_create(MPI_COMM_SELF, 1, (int[]){1}, (int[]){0}, 0, &first), MPI_Comm_free(&first);
  Thread threads[MOST_THREADS] = {{.base = WORLD, .seed = mix(atoi(argv[1]))}};
  for (int i = 1; i < n; i++) MPI_Comm_dup(WORLD, &threads[i].base), threads[i].seed = mix(threads[i - 1].seed);
  for (int i = 1; i < n; i++) pthread_create(&threads[i].id, NULL, run_thread, &threads[i]);
  run_thread(&threads[0]);
  for (int i = 1; i < n; i++) pthread_join(threads[i].id, NULL), changed += threads[i].changed;
  print_changed(changed);
  return MPI_Finalize();
}
