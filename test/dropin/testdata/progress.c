// Holds non-blocking and persistent collectives to MPI's progress rule. A breach hangs.
//
//   progress single|multiple FILE CASE...
//
// The first argument is the thread level, and FILE is a path that the ranks may create.
#include "oracle.h"

// LONG is more than any window of fragments, so that its sender needs word from its receiver.
enum { SHORT = 1 << 14, LONG = 1 << 21, TOKEN = 7 };

static const char *path;

static void barrier(int blocked) { MPI_Barrier(WORLD); }

static void split(int blocked) {
  MPI_Comm comm;
  MPI_Comm_split(WORLD, 0, 0, &comm);
  MPI_Comm_free(&comm);
}

static void file_open(int blocked) {
  MPI_File file;
  CHECK(MPI_File_open(WORLD, path, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file) == MPI_SUCCESS, "cannot open %s", path);
  MPI_File_close(&file);
}

static void receive(int blocked) {
  if (rank != blocked) MPI_Send(NULL, 0, MPI_INT, blocked, TOKEN, WORLD);
  for (int i = 1; i < ranks && rank == blocked; i++) MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, TOKEN, WORLD, MPI_STATUS_IGNORE);
}

static void poll(int blocked) {
  for (int p = 0; p < ranks && rank == blocked; p++)
    for (int found = p == rank; !found;) MPI_Iprobe(p, TOKEN, WORLD, &found, MPI_STATUS_IGNORE);
  receive(blocked);
}

static void wait_for_another(int blocked) {
  MPI_Request request;
  MPI_Ibarrier(WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void long_sum(int blocked) { sum_on(WORLD, SHORT); }

// One rank enters the blocker before it waits. It cannot leave until the others have waited, and entered too.
static void block_between(enum Call kind, enum Form form, int n, void (*blocker)(int), int blocked, int root) {
  Step s;
  simple_step(&s, WORLD, kind, root, n);
  MPI_Request request = call(&s, form);
  if (form == PERSISTENT) MPI_Start(&request);
  if (rank == blocked) blocker(blocked);
  wait_and_free(request);
  if (rank != blocked) blocker(blocked);
  finish_step(&s, form);
}

// Blocks the root in one form of each call, and another rank in the other.
static void each_call(void (*blocker)(int)) {
  static int turn;
  turn++;
  for (enum Call kind = 0; kind < CALLS; kind++)
    for (enum Form form = IMMEDIATE; form < FORMS; form++) {
      int root = (kind + turn) % ranks, other = (root + 1 + turn / 2 % (ranks - 1)) % ranks;
      block_between(kind, form, SHORT, blocker, (form + turn) % 2 ? root : other, root);
    }
}

static void in_barrier(void) { each_call(barrier); }
static void in_split(void) { each_call(split); }
static void in_file_open(void) { each_call(file_open); }
static void in_recv(void) { each_call(receive); }
static void in_iprobe(void) { each_call(poll); }
static void in_wait(void) { each_call(wait_for_another); }
static void in_allreduce(void) { each_call(long_sum); }

static void long_calls(void) {
  block_between(ALLREDUCE, IMMEDIATE, LONG, barrier, 0, 0);
  block_between(BCAST, PERSISTENT, LONG, barrier, 0, 0);
  block_between(BCAST, IMMEDIATE, LONG, barrier, 1, 0);
}

// Each rank starts only once the one before it has returned from starting.
static void start_in_turn(MPI_Comm comm, enum Call kind, enum Form form) {
  Step s;
  simple_step(&s, comm, kind, kind % ranks, SHORT);
  MPI_Request request = form == PERSISTENT ? call(&s, form) : MPI_REQUEST_NULL;
  if (rank > 0) MPI_Recv(NULL, 0, MPI_INT, rank - 1, TOKEN, WORLD, MPI_STATUS_IGNORE);
  if (form == PERSISTENT) MPI_Start(&request);
  else request = call(&s, form);
  if (rank < ranks - 1) MPI_Send(NULL, 0, MPI_INT, rank + 1, TOKEN, WORLD);
  wait_and_free(request);
  finish_step(&s, form);
}

static void starts_alone(void) {
  for (enum Call kind = 0; kind < CALLS; kind++) start_in_turn(WORLD, kind, IMMEDIATE), start_in_turn(WORLD, kind, PERSISTENT);
}

static void starts_alone_on_new_communicator(void) {
  for (enum Call kind = 0; kind < CALLS; kind++) {
    MPI_Comm comm = draw_communicator(WORLD, kind % 3);
    for (int i = 0; i < 3; i++) start_in_turn(comm, kind, IMMEDIATE);
    MPI_Comm_free(&comm);
  }
}

int main(int argc, char **argv) {
  static const Case cases[] = {
      {"in_barrier", in_barrier}, {"in_split", in_split}, {"in_file_open", in_file_open}, {"in_recv", in_recv},
      {"in_iprobe", in_iprobe}, {"in_wait", in_wait}, {"in_allreduce", in_allreduce}, {"long_calls", long_calls},
      {"starts_alone", starts_alone}, {"starts_alone_on_new_communicator", starts_alone_on_new_communicator}};
  CHECK(argc > 3, "usage: progress single|multiple FILE CASE...");
  start_mpi(strcmp(argv[1], "multiple") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE);
  path = argv[2];
  run_cases(cases, LENGTH(cases), argv + 3);
  return MPI_Finalize();
}
