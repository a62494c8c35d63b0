// Asks for the same sum many times, in each call and form, and checks that its bits never change.
// Rank 0 prints a digest of the sums, by which two runs can be compared.
// With fewer than 3 ranks the order of a sum cannot show.
#include "oracle.h"

enum { N = 1 << 15, ROUNDS = 40 };

static uint64_t digest;

static void repeat(enum Call kind, enum Form form, int in_place) {
  Step s;
  simple_step(&s, WORLD, kind, 0, N);
  s.in_place = in_place;
  renew_inputs(&s);
  char *first = malloc(s.recv.bytes);
  for (int round = 0; round < ROUNDS; round++) {
    memcpy(s.recv.memory[0], s.recv.memory[1], s.recv.bytes);
    call_and_wait(&s, form);
    if (round == 0) memcpy(first, s.recv.memory[0], s.recv.bytes);
    CHECK(!memcmp(first, s.recv.memory[0], s.recv.bytes), "sum %d differs from the first", round);
  }
  for (size_t i = 0; i < s.recv.bytes; i++) digest = mix(digest + first[i]);
  free(first);
  finish_step(&s, form);
}

int main(void) {
  start_mpi(MPI_THREAD_SINGLE);
  for (enum Form form = 0; form < FORMS; form++) {
    for (enum Call kind = ALLREDUCE; kind < BCAST; kind++) repeat(kind, form, 0);
    repeat(ALLREDUCE, form, 1);
  }
  if (rank == 0) printf("%llx\n", (unsigned long long)digest);
  return MPI_Finalize();
}
