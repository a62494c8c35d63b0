// Jobs that the drop-in may have to stay out of. Each rank ends by saying whether Go was loaded.
//
//   guest sum|session|dup|iallreduce|ibarrier|nothing
#include "check.h"
#include <link.h>
#include <time.h>

// With HASTY set, a second passes in 20 ms.
time_t time(time_t *result) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  if (getenv("HASTY")) now.tv_sec = now.tv_sec % 1000000 * 50 + now.tv_nsec / 20000000;
  return result ? *result = now.tv_sec : now.tv_sec;
}

static int is_core(struct dl_phdr_info *library, size_t size, void *unused) { return strstr(library->dlpi_name, "libskein-core") != NULL; }

static void use_session(void) {
#if MPI_VERSION >= 4
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "guest", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  sum_on(comm, 1 << 16);
  MPI_Comm_free(&comm), MPI_Group_free(&group);
  MPI_Session_finalize(&session);
#else
  puts("no sessions");
#endif
}

static void use_world(const char *first_call) {
  MPI_Comm comm = WORLD;
  MPI_Request request = MPI_REQUEST_NULL;
  double one = 1;
  MPI_Init(NULL, NULL);
  join_world();
  if (!strcmp(first_call, "dup")) MPI_Comm_dup(WORLD, &comm);
  if (!strcmp(first_call, "iallreduce")) MPI_Iallreduce(MPI_IN_PLACE, &one, 1, MPI_DOUBLE, MPI_SUM, WORLD, &request);
  if (!strcmp(first_call, "ibarrier")) MPI_Ibarrier(WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (strcmp(first_call, "nothing")) sum_on(comm, 1 << 16);
  MPI_Finalize();
}

int main(int argc, char **argv) {
  strcmp(argv[1], "session") ? use_world(argv[1]) : use_session();
  printf(dl_iterate_phdr(is_core, NULL) ? "with Go\n" : "without Go\n");
  return 0;
}
