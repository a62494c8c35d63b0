// Programs that run under plain MPI, and hang if a call waits for more than MPI's own would.
// The arguments name the cases.
#include "oracle.h"

enum { LONG = 1 << 15, ROUNDS = 70, TOKEN = 7 };

// Rank 1 must leave the call before rank 0 enters it. That is not portable, but such programs exist.
static void leave_early(Step *s, enum Form form) {
  if (rank == 0) MPI_Recv(NULL, 0, MPI_INT, 1, TOKEN, WORLD, MPI_STATUS_IGNORE);
  call_and_wait(s, form);
  if (rank == 1) MPI_Send(NULL, 0, MPI_INT, 0, TOKEN, WORLD);
  finish_step(s, form);
}

// Calls of one value in which rank 1 only sends, on a new communicator and then amid long calls.
static void tiny_calls(void) {
  const struct { enum Call kind; int root; } calls[] = {{GATHERV_, 0}, {SCATTERV_, 1}, {GATHER, 0}, {SCATTER, 1}, {BCAST, 1}, {REDUCE, 0}};
  for (int i = 0; i < LENGTH(calls); i++) {
    // On more ranks, MPI's trees may send rank 1 something by way of rank 0.
    if (ranks > 2 && calls[i].kind < ALLGATHERV_) continue;
#ifndef OPEN_MPI
    if (calls[i].kind == BCAST || calls[i].kind == REDUCE) continue; // MPICH's own wait, to set up shared memory.
#endif
    MPI_Comm comm = draw_communicator(WORLD, 0);
    for (int round = 0; round < ROUNDS; round++) {
      Step s;
      simple_step(&s, comm, calls[i].kind, calls[i].root, 1);
      leave_early(&s, round % 4 == 3 ? IMMEDIATE : BLOCKING);
      if (round % 16 != 5) continue;
      simple_step(&s, comm, calls[i].kind, calls[i].root, LONG);
      call_and_wait(&s, BLOCKING);
      finish_step(&s, BLOCKING);
    }
    MPI_Comm_free(&comm);
  }
}

static void set_count(Side *side, int p, int count) { side->counts_c[p] = side->counts[p] = count; }

// Rank 1 sends one value, to rank 0, and receives none, while the other ranks' parts are long.
static void tiny_part(void) {
  for (int round = 0; round < ROUNDS / 4; round++) {
    Step s;
    simple_step(&s, WORLD, GATHERV_, 0, LONG);
    set_count(&s.recv, 1, 1);
    if (rank == 1) set_count(&s.send, 0, 1);
    leave_early(&s, BLOCKING);

    simple_step(&s, WORLD, ALLTOALLV_, 0, LONG);
    set_count(&s.send, 1, 0), set_count(&s.recv, 1, rank == 0);
    for (int p = 0; p < ranks && rank == 1; p++) set_count(&s.send, p, p == 0), set_count(&s.recv, p, 0);
#ifdef OPEN_MPI
    leave_early(&s, IMMEDIATE); // Its blocking form waits for empty parts too.
#else
    leave_early(&s, BLOCKING);
#endif
  }
}

// A communicator's first long call, while an MPI_Comm_idup is in flight on some ranks and not on others.
static void pending_idup(void) {
  for (enum Form form = 0; form < FORMS; form++)
    for (enum Call kind = 0; kind < CALLS; kind++) {
      MPI_Comm work = draw_communicator(WORLD, 0), child;
      MPI_Request request;
      Step s;
      simple_step(&s, work, kind, kind / 2 % ranks, LONG);
      if (rank == kind % ranks) MPI_Comm_idup(WORLD, &child, &request);
      call_and_wait(&s, form);
      if (rank != kind % ranks) MPI_Comm_idup(WORLD, &child, &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      finish_step(&s, form);
      MPI_Comm_free(&child), MPI_Comm_free(&work);
    }
}

int main(int argc, char **argv) {
  static const Case cases[] = {{"tiny_calls", tiny_calls}, {"tiny_part", tiny_part}, {"pending_idup", pending_idup}};
  start_mpi(MPI_THREAD_SINGLE);
  run_cases(cases, LENGTH(cases), argv + 1);
  return MPI_Finalize();
}
