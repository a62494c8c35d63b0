// Calls into an MPI library through function pointers, with no mpi.h.
//
// Every MPI argument that we use is an integer or a pointer, and on amd64 and arm64
// Linux each of those travels in a register or stack slot of its own. So one
// function type, of words, serves every function of every ABI.
#include <stdint.h>

typedef uintptr_t word;

// What the calls below need of a library. It holds no pointer types, so that cgo
// has nothing to check at each call.
typedef struct {
  word send, isend, irecv, test, cancel, test_cancelled, iprobe, improbe, imrecv, get_count, get_elements;
  word type_contiguous, type_create_struct, type_commit, type_free;
  word byte, in_place, bounce_type;
  int status_source, status_tag, narrow_handles;
  int any_source;
  int overruns, needs_guards, loses_early_messages; // As the methods of Library with those names say.
  int spins; // How often a wait polls before it starts to yield the processor.
} skein_mpi;

typedef struct {
  word handle; // A new request, or a matched message.
  int64_t bytes;
  int error, done, source, tag;
} skein_result;

enum { SKEIN_MAX_ARGS = 10 };
typedef struct {
  word at[SKEIN_MAX_ARGS];
} skein_args;

// If set, these are called with 1 before and with 0 after every call of MPI, and anything that may take long.
extern void (*skein_calling)(int), (*skein_waiting)(int);

// Call this once MPI is initialized. What it makes lasts until MPI_Finalize.
void skein_prepare(skein_mpi *m);

int skein_call(word function, skein_args args);
word skein_convert(word function, word handle);

skein_result skein_ibarrier(word function, word comm);
int skein_bcast(word function, char *buf, word count, word type, word root, word comm);
// skein_reduce passes MPI_IN_PLACE for a null src. MPI_Allreduce takes comm in the place of root.
int skein_reduce(skein_mpi *m, word function, char *src, char *dst, word count, word type, word op, word root, word comm);
int skein_exchange(skein_mpi *m, word function, char *src, char *dst, word count, word comm);

skein_result skein_start(skein_mpi *m, word function, char *buf, int64_t bytes, int peer, int tag, word comm);
// A wait gives up once *stop is not 0, and its result then has neither done nor error. It has cancelled
// a receive, but a send goes on. stop may be null.
skein_result skein_finish(skein_mpi *m, word request, int receive, int wait, int *stop);
// skein_start_guarded receives through a type with a gap and one byte to spare, which MPI must fill piece by piece.
skein_result skein_start_guarded(skein_mpi *m, char *buf, int64_t bytes, int from, int tag, word comm);
skein_result skein_probe(skein_mpi *m, int from, int tag, word comm, int match, int wait, int *stop);
skein_result skein_send(skein_mpi *m, char *buf, int64_t bytes, int to, int tag, word comm, int *stop);

// A message longer than room is consumed, and gives either MPI's error or its true length.
skein_result skein_receive_matched(skein_mpi *m, skein_result matched, char *buf, int64_t room);
skein_result skein_recv(skein_mpi *m, char *buf, int64_t room, int from, int tag, word comm, int *stop);
skein_result skein_sendrecv(skein_mpi *m, char *out, int64_t bytes, int to, int send_tag, char *in, int64_t room, int from,
                            int recv_tag, word comm, int *stop);
