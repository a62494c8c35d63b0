// Frees a send's datatype or communicator while the send is under way, and another thread keeps MPI progressing.
//
//   freed_in_flight CASE...
#include "check.h"
#include <pthread.h>

enum { N = 1 << 13, ROUNDS = 300 };

static _Atomic int done;

static void *poll_until_done(void *unused) {
  for (int found; !done;) MPI_Iprobe(MPI_ANY_SOURCE, 99, WORLD, &found, MPI_STATUS_IGNORE);
  return NULL;
}

// Rank 1 receives only after the barrier, so the send holds the last reference.
static void send_and_free(int own_type, int own_comm) {
  static int out[2 * N], in[N];
  for (int round = 0; round < ROUNDS; round++) {
    MPI_Datatype type = MPI_INT;
    MPI_Comm comm = WORLD;
    MPI_Request request;
    if (own_comm) MPI_Comm_dup(WORLD, &comm);
    if (rank == 0) {
      if (own_type) MPI_Type_vector(N, 1, 2, MPI_INT, &type), MPI_Type_commit(&type);
      for (int i = 0; i < 2 * N; i++) out[i] = round;
      MPI_Issend(out, own_type ? 1 : N, type, 1, 0, comm, &request), MPI_Request_free(&request);
      if (own_type) MPI_Type_free(&type);
      if (own_comm) MPI_Comm_free(&comm);
    }
    MPI_Barrier(WORLD);
    if (rank == 1) {
      MPI_Recv(in, N, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
      CHECK(in[0] == round && in[N - 1] == round, "round %d brought %d and %d", round, in[0], in[N - 1]);
      if (own_comm) MPI_Comm_free(&comm);
    }
    MPI_Barrier(WORLD);
  }
}

static void datatype(void) { send_and_free(1, 0); }
static void communicator(void) { send_and_free(0, 1); }

int main(int argc, char **argv) {
  static const Case cases[] = {{"datatype", datatype}, {"communicator", communicator}};
  pthread_t poller;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &(int){0});
  join_world();
  if (rank == 0) pthread_create(&poller, NULL, poll_until_done, NULL);
  run_cases(cases, LENGTH(cases), argv + 1);
  done = 1;
  if (rank == 0) pthread_join(poller, NULL);
  return MPI_Finalize();
}
