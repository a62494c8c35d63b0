// Makes many long calls whose receiver is slow to enter them, and prints by how many MiB the
// largest rank's peak memory grew.
//
//   slow_receiver FORMS
//
// FORMS has the first letter of each form: blocking, immediate, persistent.
#include "oracle.h"

enum { N = 1 << 18, ROUNDS = 100, DONE = 7 };

// Rank 0 lets MPI take in all that arrives, until rank 1 has made all its calls or is plainly held up.
static void fall_behind(void) {
  int done = 0;
  for (double end = MPI_Wtime() + 0.3; !done && MPI_Wtime() < end;) MPI_Iprobe(1, DONE, WORLD, &done, MPI_STATUS_IGNORE);
}

static void flood(enum Call kind, enum Form form, int rounds) {
  Step s;
  simple_step(&s, WORLD, kind, kind == BCAST || kind == SCATTER || kind == SCATTERV_, N);
  if (rank == 0 && rounds > 1) fall_behind();
  for (int round = 0; round < rounds; round++) call_and_wait(&s, form);
  if (rank == 1) MPI_Send(NULL, 0, MPI_INT, 0, DONE, WORLD);
  if (rank == 0) MPI_Recv(NULL, 0, MPI_INT, 1, DONE, WORLD, MPI_STATUS_IGNORE);
  finish_step(&s, form);
}

// The calls in which rank 1 only sends, each in the next of the forms.
static void flood_each(const char *forms, int rounds) {
  const enum Call kinds[] = {REDUCE, BCAST, GATHERV_, SCATTERV_, GATHER, SCATTER};
  for (int i = 0; i < LENGTH(kinds); i++) flood(kinds[i], form_of(forms[i % strlen(forms)]), rounds);
}

int main(int argc, char **argv) {
  CHECK(argc == 2, "usage: slow_receiver FORMS");
  start_mpi(MPI_THREAD_SINGLE);
  flood_each(argv[1], 1);
  long before = peak_mib();
  flood_each(argv[1], ROUNDS);
  print_growth(before);
  return MPI_Finalize();
}
