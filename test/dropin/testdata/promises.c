// What MPI promises of messages, beyond their contents. It needs 2 ranks.
//
//   promises single|multiple FILE CASE...
#include "check.h"
#include <pthread.h>

enum { N = 20000, OTHER_TAG = 50 };
static const char *path;
static int peer, level;

#define NO_STATUS MPI_STATUS_IGNORE

#ifdef OPEN_MPI
enum { LIKE_MPICH = 0 };
#else
enum { LIKE_MPICH = 1 };
#endif

static void check_floats(float *got, uint64_t key, int n) {
  for (int i = 0; i < n; i++) CHECK(got[i] == (float)wave(key, i), "value %d of message %d is %g", i, (int)key, got[i]);
  free(got);
}

static void receive_floats(uint64_t key, int n, int tag, MPI_Comm comm) {
  float *got = floats(999, n);
  MPI_Recv(got, n, MPI_FLOAT, peer, tag, comm, NO_STATUS);
  check_floats(got, key, n);
}

static char *noise(int bytes) {
  char *x = malloc(bytes);
  for (int i = 0; i < bytes; i++) x[i] = mix(i);
  return x;
}

// The sender's next message shows that its send has ended.
static void synchronous(void) {
  for (int way = 0; way < 9; way++) {
    const int n = way % 2 ? N : 400;
    float *x = floats(rank ? 999 : way, n);
    MPI_Request request;
    MPI_Message message;
    if (rank == 0) {
      if (way / 3 == 0) MPI_Ssend(x, n, MPI_FLOAT, 1, 0, WORLD);
      if (way / 3 == 1) MPI_Issend(x, n, MPI_FLOAT, 1, 0, WORLD, &request);
      if (way / 3 == 2) MPI_Ssend_init(x, n, MPI_FLOAT, 1, 0, WORLD, &request), MPI_Start(&request);
      if (way / 3 > 0) MPI_Wait(&request, NO_STATUS);
      if (way / 3 == 2) MPI_Request_free(&request);
      MPI_Send(NULL, 0, MPI_INT, 1, OTHER_TAG, WORLD);
    } else {
      if (way % 3 == 1) MPI_Probe(0, 0, WORLD, NO_STATUS);
      if (way % 3 == 2) MPI_Mprobe(0, 0, WORLD, &message, NO_STATUS);
      for (int i = 0, ended; i < 10; i++, usleep(1000)) {
        MPI_Iprobe(0, OTHER_TAG, WORLD, &ended, NO_STATUS);
        CHECK(!ended, "in way %d the send ended before its receive", way);
      }
      if (way % 3 == 2) MPI_Mrecv(x, n, MPI_FLOAT, &message, NO_STATUS);
      else MPI_Recv(x, n, MPI_FLOAT, 0, 0, WORLD, NO_STATUS);
      MPI_Recv(NULL, 0, MPI_INT, 0, OTHER_TAG, WORLD, NO_STATUS);
    }
    check_floats(x, way, n);
  }
}

static void attach(int messages, int bytes) {
  const int room = messages * (bytes + MPI_BSEND_OVERHEAD);
  MPI_Buffer_attach(malloc(room), room);
}

static void detach(void) {
  void *buffer;
  int room;
  MPI_Buffer_detach(&buffer, &room), free(buffer);
}

// The buffer has not a byte to spare, and nothing is received until all has been sent.
static void buffered(void) {
  float *x = floats(rank, N);
  char *y = noise(4 * N), *got = malloc(4 * N);
  attach(2, 4 * N);
  MPI_Bsend(y, 4 * N, MPI_BYTE, peer, 1, WORLD), MPI_Bsend(x, N, MPI_FLOAT, peer, 0, WORLD);
  free(x);
  MPI_Barrier(WORLD);
  receive_floats(peer, N, 0, WORLD);
  MPI_Recv(got, 4 * N, MPI_BYTE, peer, 1, WORLD, NO_STATUS);
  CHECK(!memcmp(got, y, 4 * N), "the noise has changed");
  detach(), free(y), free(got);
}

// Open MPI gives the request another handle, and the old one to a later request.
static void buffered_again(void) {
  enum { LATER = 200 };
  char *y = noise(4 * N), *got = malloc(4 * N);
  MPI_Request request, later[LATER];
  attach(2, 4 * N);
  MPI_Bsend_init(y, 4 * N, MPI_BYTE, peer, 0, WORLD, &request);
  for (int i = 0; i < 2; i++) MPI_Start(&request), MPI_Wait(&request, NO_STATUS);
  MPI_Barrier(WORLD);
  for (int i = 0; i < 2; i++) MPI_Recv(got, 4 * N, MPI_BYTE, peer, 0, WORLD, NO_STATUS);
  MPI_Request_free(&request);
  detach();
  memset(y, 0, 4 * N);
  for (int i = 0; i < LATER; i++) MPI_Send_init(&rank, 1, MPI_INT, peer, 1, WORLD, &later[i]);
  MPI_Startall(LATER, later);
  for (int i = 0; i < LATER; i++) {
    MPI_Status status;
    MPI_Recv(got, N, MPI_INT, peer, MPI_ANY_TAG, WORLD, &status);
    CHECK(status.MPI_TAG == 1, "a request that was freed has been started");
  }
  for (int i = 0; i < LATER; i++) MPI_Wait(&later[i], NO_STATUS), MPI_Request_free(&later[i]);
  free(y), free(got);
}

static float *send_and_free(uint64_t key, int synchronous, MPI_Comm comm) {
  float *x = floats(key, N);
  MPI_Request request;
  (synchronous ? MPI_Issend : MPI_Isend)(x, N, MPI_FLOAT, peer, 0, comm, &request);
  MPI_Request_free(&request);
  return x;
}

static void freed_sends(void) {
  float *x[20];
  MPI_Comm comm;
  MPI_Comm_dup(WORLD, &comm);
  for (int i = 0; i < LENGTH(x); i++) x[i] = send_and_free(i, i % 2, comm);
  MPI_Barrier(WORLD);
  for (int i = 0; i < LENGTH(x); i++) receive_floats(i, N, 0, comm);
  MPI_Comm_disconnect(&comm);
  MPI_Barrier(WORLD);
  for (int i = 0; i < LENGTH(x); i++) free(x[i]);
}

// The message is so short that it has arrived once the next has.
static void freed_receive(void) {
  enum { FEW = 500 };
  float *x = floats(rank, FEW), *got = floats(999, FEW);
  MPI_Request request;
  MPI_Irecv(got, FEW, MPI_FLOAT, peer, 0, WORLD, &request);
  MPI_Request_free(&request);
  MPI_Send(x, FEW, MPI_FLOAT, peer, 0, WORLD);
  MPI_Sendrecv(NULL, 0, MPI_INT, peer, 0, NULL, 0, MPI_INT, peer, 0, WORLD, NO_STATUS);
  check_floats(got, peer, FEW), free(x);
}

static int handled;

static int handler_may_call_mpi(void) { return !LIKE_MPICH || level != MPI_THREAD_MULTIPLE; }

static void receive_in_handler(MPI_Comm *comm, int *error, ...) {
  int class;
  MPI_Error_class(*error, &class);
  CHECK(class == MPI_ERR_TRUNCATE, "the handler got the class %d", class);
  handled++;
  if (handler_may_call_mpi()) receive_floats(handled, N, OTHER_TAG, WORLD);
}

// One receive is a little too short, and the other far too short.
static void handlers(void) {
  MPI_Comm comm;
  MPI_Errhandler handler;
  MPI_Comm_dup(WORLD, &comm);
  MPI_Comm_create_errhandler(receive_in_handler, &handler), MPI_Comm_set_errhandler(comm, handler);
  for (int i = 1; i <= 2; i++) {
    float *x = floats(i, N);
    if (rank == 0) MPI_Send(x, N, MPI_FLOAT, 1, 0, comm), MPI_Send(x, N, MPI_FLOAT, 1, OTHER_TAG, WORLD);
    else MPI_Recv(x, i == 1 ? N - 1 : 100, MPI_FLOAT, 0, 0, comm, NO_STATUS);
    CHECK(handled == rank * i, "the handler ran %d times", handled);
    if (rank == 1 && !handler_may_call_mpi()) receive_floats(i, N, OTHER_TAG, WORLD);
    free(x);
  }
  MPI_Comm_free(&comm), MPI_Errhandler_free(&handler);
}

enum { THREADS = 4, EACH = 60 };
static MPI_Comm for_any;
static int taken[THREADS * EACH];

static int length_of(int key) { return 1 + mix(key) % (key % 3 ? 3000 : 12); }

// It takes its own messages by their tag, and whichever comes of those that are for any thread.
static void *converse(void *argument) {
  const int me = (intptr_t)argument;
  for (int key = me * EACH; key < (me + 1) * EACH; key++) {
    int n = length_of(key), found = 0;
    float *x = floats(key, n);
    MPI_Request requests[2];
    MPI_Status status, statuses[2];
    MPI_Message message;
    (key % 2 ? MPI_Issend : MPI_Isend)(x, n, MPI_FLOAT, peer, key, for_any, &requests[0]);
    (key % 5 ? MPI_Isend : MPI_Issend)(x, n, MPI_FLOAT, peer, me, WORLD, &requests[1]);
    while (!found) MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, for_any, &found, &message, &status);
    MPI_Get_count(&status, MPI_FLOAT, &n);
    CHECK(n == length_of(status.MPI_TAG), "message %d has %d values", status.MPI_TAG, n);
    float *got = floats(999, n);
    MPI_Mrecv(got, n, MPI_FLOAT, &message, NO_STATUS);
    check_floats(got, status.MPI_TAG, n), __atomic_add_fetch(&taken[status.MPI_TAG], 1, __ATOMIC_RELAXED);
    if (me % 2) MPI_Probe(peer, me, WORLD, &status), MPI_Get_count(&status, MPI_FLOAT, &n);
    CHECK(me % 2 == 0 || n == length_of(key), "the probe of message %d found %d values", key, n);
    receive_floats(key, length_of(key), me, WORLD);
    MPI_Waitall(2, requests, statuses);
    free(x);
  }
  return NULL;
}

static void threads(void) {
  pthread_t ids[THREADS];
  MPI_Comm_dup(WORLD, &for_any);
  for (intptr_t i = 0; i < THREADS; i++) pthread_create(&ids[i], NULL, converse, (void *)i);
  for (int i = 0; i < THREADS; i++) pthread_join(ids[i], NULL);
  for (int i = 0; i < LENGTH(taken); i++) CHECK(taken[i] == 1, "message %d came %d times", i, taken[i]);
  MPI_Comm_free(&for_any);
}

// The ranks' blocks alternate in the file, so MPI passes them between ranks.
static void file(void) {
  MPI_Datatype blocks;
  MPI_File f;
  MPI_Request request;
  MPI_Type_vector(N / 100, 100, 200, MPI_FLOAT, &blocks), MPI_Type_commit(&blocks);
  CHECK(!MPI_File_open(WORLD, path, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &f), "cannot open %s", path);
  MPI_File_set_view(f, 400 * rank, MPI_FLOAT, blocks, "native", MPI_INFO_NULL);
  for (int later = 0; later <= LIKE_MPICH; later++) { // Open MPI's ROMIO crashes in the second.
    float *x = floats(rank + later, N), *got = floats(999, N);
    if (later) MPI_File_iwrite_at_all(f, 0, x, N, MPI_FLOAT, &request), MPI_Wait(&request, NO_STATUS);
    else MPI_File_write_at_all(f, 0, x, N, MPI_FLOAT, NO_STATUS);
    MPI_File_sync(f), MPI_Barrier(WORLD), MPI_File_sync(f);
    MPI_File_read_at_all(f, 0, got, N, MPI_FLOAT, NO_STATUS);
    check_floats(got, rank + later, N), free(x);
  }
  MPI_File_close(&f), MPI_Type_free(&blocks);
}

// Sends floats as each type. Rank 0 prints the types that changed them.
static void losses(void) {
  const struct {
    const char *name;
    MPI_Datatype type;
    int size;
  } types[] = {{"float", MPI_FLOAT, 4}, {"byte", MPI_BYTE, 1}, {"char", MPI_CHAR, 1}, {"packed", MPI_PACKED, 1}, {"int", MPI_INT, 4}};
  for (int k = 0; k < LENGTH(types); k++) {
    float *x = floats(rank, N);
    int changed = 0;
    MPI_Sendrecv_replace(x, 4 * N / types[k].size, types[k].type, peer, 0, peer, 0, WORLD, NO_STATUS);
    for (int i = 0; i < N; i++) {
      CHECK(fabs((double)x[i] - (float)wave(peer, i)) <= 1e-3, "as %s, value %d is %g", types[k].name, i, x[i]);
      changed |= x[i] != (float)wave(peer, i);
    }
    if (changed && rank == 0) printf("%s ", types[k].name);
    free(x);
  }
}

static int send_at_end(MPI_Comm comm, int key, void *value, void *unused) {
  float *x = floats(1, N);
  MPI_Send(x, N, MPI_FLOAT, 0, 0, WORLD), free(x);
  return 0;
}

static int receive_at_end(MPI_Comm comm, int key, void *value, void *unused) { return receive_floats(2, N, 0, WORLD), 0; }

// Rank 1 sends and receives in MPI_Finalize, while rank 0 has not got there.
static void finalize(void) {
  int key;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, receive_at_end, &key, NULL);
  if (rank == 1) MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, send_at_end, &key, NULL);
  if (rank == 1) MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  if (rank == 0) receive_floats(1, N, 0, WORLD), send_and_free(2, 0, WORLD), puts("ok finalize");
  exit(MPI_Finalize());
}

#if defined MPIX_STREAM_NULL && !defined I_MPI_VERSION
static void extensions(void) {
  float *x = floats(rank, N), *got = floats(999, N);
  MPI_Request requests[2];
  MPI_Irecv(got, N, MPI_FLOAT, peer, 0, WORLD, &requests[0]), MPI_Issend(x, N, MPI_FLOAT, peer, 0, WORLD, &requests[1]);
#if MPICH_NUMVERSION >= 50000000
  while (!MPIX_Request_is_complete(requests[0]) || !MPIX_Request_is_complete(requests[1])) MPIX_Stream_progress(MPIX_STREAM_NULL);
  CHECK(got[N - 1] == (float)wave(peer, N - 1), "the message is not there");
#endif
  for (int i = 0; i < 2; i++) MPI_Wait(&requests[i], NO_STATUS);
  MPI_Comm comm;
  MPIX_Stream_comm_create_multiplex(WORLD, 1, &(MPIX_Stream){MPIX_STREAM_NULL}, &comm);
  MPI_Isend(x, N, MPI_FLOAT, peer, 0, comm, requests);
  MPIX_Stream_recv(got, N, MPI_FLOAT, peer, 0, comm, 0, 0, NO_STATUS);
  MPI_Wait(requests, NO_STATUS);
  check_floats(got, peer, N), free(x);
  // The communicator is not freed, since MPICH 5.0 and MVAPICH 4.1 themselves may crash in that.
}
#else
static void extensions(void) {}
#endif

int main(int argc, char **argv) {
  CHECK(argc > 3, "usage: promises single|multiple FILE CASE...");
  level = strcmp(argv[1], "multiple") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE;
  MPI_Init_thread(NULL, NULL, level, &level);
  join_world();
  path = argv[2], peer = 1 - rank;
#define CASE(name) {#name, name}
  const Case cases[] = {CASE(synchronous), CASE(buffered), CASE(buffered_again), CASE(freed_sends), CASE(freed_receive), CASE(handlers),
                        CASE(threads),     CASE(file),     CASE(losses),         CASE(finalize),    CASE(extensions)};
  run_cases(cases, LENGTH(cases), argv + 3);
  return MPI_Finalize();
}
