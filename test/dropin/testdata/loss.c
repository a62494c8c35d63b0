// Makes every collective in the given forms, and prints the name of each whose result is not MPI's.
//
//   loss FORMS
//
// FORMS has the first letter of each form: blocking, immediate, persistent.
// It holds results to SKEIN_BOUND_<CALL>, or else to SKEIN_BOUND.
#include "oracle.h"

enum { N = 1 << 13 };

// Calls that share a name must be lossy alike.
static void check_alike(long *first, long any, const char *name) {
  if (*first < 0 && any && rank == 0) printf("%s\n", name);
  if (*first < 0) *first = any;
  CHECK(!*first == !any, "only some of the calls named %s are lossy", name);
}

int main(int argc, char **argv) {
  CHECK(argc == 2, "usage: loss FORMS");
  start_mpi(MPI_THREAD_SINGLE);
  long lossy[2][CALLS];
  memset(lossy, -1, sizeof lossy);
  for (const char *letter = argv[1]; *letter; letter++)
    for (enum Call kind = 0; kind < CALLS; kind++) {
      enum Form form = form_of(*letter);
      Step s;
      char name[32];
      simple_step(&s, WORLD, kind, kind % ranks, N);
      name_call(name, &s, form);
      changed = 0;
      call_and_wait(&s, form);
      finish_step(&s, form);
      REAL(MPI_Allreduce)(MPI_IN_PLACE, &changed, 1, MPI_LONG, MPI_SUM, WORLD);
      check_alike(&lossy[form != BLOCKING][kind == REDUCE_SCATTER_BLOCK ? REDUCE_SCATTER : kind], changed, name);
    }
  return MPI_Finalize();
}
