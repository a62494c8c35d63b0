// Programs that one cause limits, by so wide a margin that other load on the machine cannot change which.
#include "check.h"

enum { N = 1 << 17, WINDOW = 500 };

static void computing(void) {
  for (const double end = MPI_Wtime() + 0.5; MPI_Wtime() < end;) continue;
}

static void waiting(void) {
  if (!rank) sleep(1);
  MPI_Barrier(WORLD);
}

static void messages(void) {
  static MPI_Request requests[2 * WINDOW];
  static int in[WINDOW];
  for (int round = 0; round < 100; round++) {
    for (int i = 0; i < WINDOW; i++) {
      MPI_Irecv(&in[i], 1, MPI_INT, rank ^ 1, 0, WORLD, &requests[2 * i]);
      MPI_Isend(&rank, 1, MPI_INT, rank ^ 1, 0, WORLD, &requests[2 * i + 1]);
    }
    MPI_Waitall(2 * WINDOW, requests, MPI_STATUSES_IGNORE);
  }
}

// Exchanges 4 MiB of random bits, as a derived type of some elements.
static void exchange(MPI_Datatype element) {
  static uint32_t out[N], in[N];
  MPI_Datatype type;
  MPI_Type_contiguous(N, element, &type), MPI_Type_commit(&type);
  srand(1 + rank);
  for (int round = 0; round < 8; round++) {
    for (int i = 0; i < N; i++) out[i] = rand();
    MPI_Sendrecv(out, 1, type, rank ^ 1, 0, in, 1, type, rank ^ 1, 0, WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Type_free(&type);
}

static void integers(void) { exchange(MPI_INT); }
static void reals(void) { exchange(MPI_FLOAT); }

int main(int argc, char **argv) {
  (void)argc;
  MPI_Init(NULL, NULL);
  join_world();
  const Case cases[] = {{"computing", computing}, {"waiting", waiting}, {"messages", messages}, {"integers", integers}, {"reals", reals}};
  run_cases(cases, LENGTH(cases), argv + 1);
  return MPI_Finalize();
}
