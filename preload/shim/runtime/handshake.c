#include "handshake.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "abi.h"
#include "pmpi.h"

// A large job gets longer, since its ranks connect to each other in this call.
enum { TIMEOUT_SECONDS = 30, RANKS_PER_EXTRA_SECOND = 100 };

// Going on is not possible: MPI cannot withdraw a collective call.
static void give_up(void) {
  fputs("skein: some ranks did not answer in MPI_Init, so they are probably not preloaded: "
        "put \"skein run\" before every program of the job, or give every rank the same LD_PRELOAD\n", stderr);
  usleep(200000); // Launchers drop what is unread when a job aborts.
  rt_pmpi()->Abort(rt_abi.comm_world, 1);
  exit(1);
}

static void give_up_on_error(word *comm, int *error, ...) { (void)comm, (void)error, give_up(); }

// Only the seconds that this loop sees pass count, so neither a suspended job nor a step of the clock uses them up.
static void wait_or_give_up(word *request, int seconds) {
  struct status status;
  time_t seen = time(NULL);
  for (int done = 0, waited = 0;;) {
    if (rt_pmpi()->Test((word)request, &done, (word)&status) || waited > seconds) give_up();
    if (done) return;
    if (waited > 1) usleep(1000);
    else sched_yield();
    const time_t now = time(NULL);
    waited += now != seen;
    seen = now;
  }
}

static uint8_t combine(uint8_t bits, word op, int seconds) {
  word request = 0;
  uint8_t all = 0;
  rt_pmpi()->Iallreduce(&bits, &all, 1, rt_abi.byte, op, rt_abi.comm_world, &request);
  wait_or_give_up(&request, seconds);
  return all;
}

// The collectives here are non-blocking, so they cannot match a blocking one of a rank that lacks the shim.
// The first is empty, so if it matches such a rank's non-blocking call, the truncation error comes here.
uint8_t rt_handshake_run(uint8_t bits, int rank) {
  const struct pmpi *mpi = rt_pmpi();
  const word world = rt_abi.comm_world;
  word programs_handler = 0, own_handler = 0, request = 0;
  int size;
  mpi->Comm_size(world, &size);
  mpi->Comm_get_errhandler(world, &programs_handler);
  mpi->Comm_create_errhandler(give_up_on_error, &own_handler);
  mpi->Comm_set_errhandler(world, own_handler);
  const int stagger = 32 - __builtin_clz(rank + 1); // Low ranks give up first, so that few print the message.
  const int seconds = TIMEOUT_SECONDS + size / RANKS_PER_EXTRA_SECOND + stagger;
  mpi->Ibarrier(world, &request);
  wait_or_give_up(&request, seconds);
  const uint8_t all = combine(bits, rt_abi.bor, seconds);
  // MPICH reports no error for a match with another call, so the answer is checked against its complement.
  if (all >> 7 || (combine(~bits, rt_abi.band, seconds) ^ all) != UINT8_MAX) give_up();
  mpi->Comm_set_errhandler(world, programs_handler);
  mpi->Errhandler_free(&own_handler);
  mpi->Errhandler_free(&programs_handler);
  return all;
}
