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

// The parameters of each persistent collective, before its communicator: a Buffer, a count or root of 0, an
// array of Zeros, a type, an array of Types, and an operator.
static const char *const collectives[][2] = {
    {"Barrier", ""}, {"Bcast", "B0t0"}, {"Allreduce", "BB0to"}, {"Reduce", "BB0to0"}, {"Reduce_scatter", "BBZto"}, {"Reduce_scatter_block", "BB0to"},
    {"Scan", "BB0to"}, {"Exscan", "BB0to"}, {"Gather", "B0tB0t0"}, {"Gatherv", "B0tBZZt0"}, {"Scatter", "B0tB0t0"}, {"Scatterv", "BZZtB0t0"},
    {"Allgather", "B0tB0t"}, {"Allgatherv", "B0tBZZt"}, {"Alltoall", "B0tB0t"}, {"Alltoallv", "BZZtBZZt"}, {"Alltoallw", "BZZTBZZT"},
    {"Neighbor_allgather", "B0tB0t"}, {"Neighbor_allgatherv", "B0tBZZt"}, {"Neighbor_alltoall", "B0tB0t"}, {"Neighbor_alltoallv", "BZZtBZZt"},
    {"Neighbor_alltoallw", "BZZTBZZT"}};

static int call(const char *name, const intptr_t *a) {
  typedef intptr_t w;
  return PRELOADED(name, w, w, w, w, w, w, w, w, w, w, w, w, w)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12]);
}

// Returns false if the name is not that of a persistent collective.
static int made_persistent(const char *name, MPI_Comm ring) {
  static int64_t zeros[2], buffers[13];
  MPI_Datatype types[] = {MPI_INT, MPI_INT};
  const char *bare = strchr(name, '_') + 1;
  for (int i = 0; i < LENGTH(collectives); i++) {
    const int length = strlen(collectives[i][0]);
    if (strncmp(bare, collectives[i][0], length) || strncmp(bare + length, "_init", 5)) continue;
    MPI_Request request = MPI_REQUEST_NULL;
    intptr_t a[13] = {0}, n = 0;
    for (const char *p = collectives[i][1]; *p; p++, n++) {
      if (*p == 'B' || *p == 'Z' || *p == 'T') a[n] = (intptr_t)(*p == 'B' ? (void *)&buffers[n] : *p == 'Z' ? (void *)zeros : (void *)types);
      if (*p == 't' || *p == 'o') a[n] = *p == 't' ? (intptr_t)MPI_INT : (intptr_t)MPI_SUM;
    }
    a[n] = (intptr_t)ring, a[n + 1] = (intptr_t)MPI_INFO_NULL, a[n + 2] = (intptr_t)&request;
    CHECK(!call(name, a) && request != MPI_REQUEST_NULL, "it made no request");
    return 1;
  }
  return 0;
}

int main(int argc, char **argv) {
  MPI_Init(NULL, NULL);
  check_statuses(), check_matched_receive();
  static MPI_Comm ring;
  MPI_Cart_create(WORLD, 1, (int[]){1}, (int[]){1}, 0, &ring);
  MPI_Errhandler handler; // It does not return, since Open MPI 4's Allgather would go on with the null handle.
  MPI_Comm_create_errhandler(leave_handler, &handler);
  MPI_Comm_set_errhandler(WORLD, handler), MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
  static int lacking;
  static char **name;
  for (name = argv + 1; *name; name++) {
    if (in_mpi_library(*name)) continue;
    lacking++;
    snprintf(doing, sizeof doing, "%s", *name);
    if (strstr(*name, "_Request_") || strstr(*name, "_Mrecv_c") || made_persistent(*name, ring)) continue;
    // The others are _c forms. Each takes a communicator or a window, so MPI's own error shows that the call reached MPI.
    MUST_LEAVE(call(*name, (intptr_t[13]){0}));
  }
  printf("%d\n", lacking);
  return MPI_Finalize();
}
