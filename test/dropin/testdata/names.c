// Calls each of the preloaded library's functions that MPI itself lacks, and prints their number.
//
//   names NAME...
#include "soundness.h"

#define PRELOADED(name, ...) ((int (*)(__VA_ARGS__))dlsym(RTLD_DEFAULT, name))

// One receive of three requests can complete, and one request is null.
static void check_statuses(void) {
  MPI_Request r[3] = {MPI_REQUEST_NULL};
  MPI_Status s[3];
  int x[2], done, index, indices[3], count;
  int (*all)(int, MPI_Request *, int *, MPI_Status *) = dlsym(RTLD_DEFAULT, "MPI_Request_get_status_all");
  int (*any)(int, MPI_Request *, int *, int *, MPI_Status *) = dlsym(RTLD_DEFAULT, "MPI_Request_get_status_any");
  int (*some)(int, MPI_Request *, int *, int *, MPI_Status *) = dlsym(RTLD_DEFAULT, "MPI_Request_get_status_some");
  int (*is_complete)(MPI_Request) = dlsym(RTLD_DEFAULT, "MPIX_Request_is_complete");
  CHECK(!any(1, r, &index, &done, s) && done && index == MPI_UNDEFINED, "any of none is %d", index);
  for (int tag = 1; tag <= 2; tag++) MPI_Irecv(&x[tag - 1], 1, MPI_INT, 0, tag, MPI_COMM_SELF, &r[tag]);
  CHECK(!any(3, r, &index, &done, s) && !done && !is_complete(r[2]), "a receive is done before its send");
  MPI_Send(&rank, 1, MPI_INT, 0, 2, MPI_COMM_SELF);
  while (!done) any(3, r, &index, &done, s);
  CHECK(index == 2 && s[0].MPI_TAG == 2 && is_complete(r[2]), "any gave request %d", index);
  CHECK(!some(3, r, &count, indices, s) && count == 1 && indices[0] == 2, "some gave %d requests", count);
  CHECK(!all(3, r, &done, s) && !done, "all are done before their sends");
  MPI_Send(&rank, 1, MPI_INT, 0, 1, MPI_COMM_SELF);
  while (!done) all(3, r, &done, s);
  CHECK(s[1].MPI_TAG == 1 && s[2].MPI_TAG == 2, "all gave the tags %d and %d", s[1].MPI_TAG, s[2].MPI_TAG);
  MPI_Waitall(3, r, s);
}

static void check_matched_receive(void) {
  MPI_Message message;
  MPI_Request request;
  int sent = 7, got = 0;
  MPI_Isend(&sent, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request), MPI_Mprobe(0, 0, MPI_COMM_SELF, &message, MPI_STATUS_IGNORE);
  PRELOADED("MPI_Mrecv_c", void *, MPI_Count, MPI_Datatype, MPI_Message *, MPI_Status *)(&got, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(got == sent, "MPI_Mrecv_c gave %d", got);
}

int main(int argc, char **argv) {
  MPI_Init(NULL, NULL);
  check_statuses(), check_matched_receive();
  MPI_Errhandler handler; // It does not return, since Open MPI 4's Allgather_init would go on with the null handle.
  MPI_Comm_create_errhandler(leave_handler, &handler);
  MPI_Comm_set_errhandler(WORLD, handler), MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
  static int lacking;
  static char **name;
  for (name = argv + 1; *name; name++) {
    if (in_mpi_library(*name)) continue;
    lacking++;
    if (strstr(*name, "_Request_") || strstr(*name, "_Mrecv_c")) continue;
    // Each of the others takes a communicator or a window, so MPI's own error shows that the call reached MPI.
    snprintf(doing, sizeof doing, "%s", *name);
    MUST_LEAVE(PRELOADED(*name, long, long, long, long, long, long, long, long, long, long, long, long, long)(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0));
  }
  printf("%d\n", lacking);
  return MPI_Finalize();
}
