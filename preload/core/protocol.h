// What the shim and the core share. Handles and addresses are words, whatever the ABI.
#ifndef SKEIN_PROTOCOL_H
#define SKEIN_PROTOCOL_H

#include <stdint.h>

typedef uintptr_t word;

enum kind {
  ALLREDUCE, REDUCE, REDUCE_SCATTER, BCAST, ALLGATHER, ALLGATHERV,
  ALLTOALL, ALLTOALLV, GATHER, GATHERV, SCATTER, SCATTERV, KINDS
};

// The send or the receive arguments of a call.
struct side {
  word buffer, type;
  int64_t count;
  int varying;          // There is a count for each rank instead.
  word counts, offsets; // Arrays of int, or of int64_t in a wide call.
};

// The value of our attribute on a communicator of the program's.
struct communicator {
  word core; // The core's handle for its own state.
  int size;
  int passes; // The core need not see any call on it.
  // By kind and by the bit length of the size: how many more calls the policy leaves plain.
  // All ranks count down together.
  uint32_t leases[KINDS][64];
};

struct call {
  enum kind kind;
  int wide; // A _c form.
  struct side send, recv;
  word op, comm;
  int root, error;
  int64_t bytes;               // As the shim reckoned them; 0 if it could not.
  struct communicator *state; // Null until the core has seen comm.
};

// How start-up went.
enum outcome { STARTED, UNKNOWN_MPI, BAD_SETTINGS };

// What the shim does once the core has begun a call.
enum next { RETURN, CALL_MPI, CALL_MPI_THEN_END };

// Where only pairs of ranks know their sizes, one count serves all calls of the kind.
static inline uint32_t *lease_for(struct communicator *c, enum kind kind, int64_t bytes) {
  const int sized = kind != ALLTOALLV && kind != GATHERV && kind != SCATTERV && bytes > 0;
  return &c->leases[kind][sized ? 64 - __builtin_clzll(bytes) : 0];
}

enum { TYPE_SLOT_BITS = 8, TYPE_SLOTS = 1 << TYPE_SLOT_BITS };

struct type_size {
  word type;
  int64_t size;
};

// What the shim needs to pass calls through by itself.
struct shared {
  // The shim sets these.
  int as_adacomp;
  void (*waiting)(int);
  int (*decline_copy)(word comm, int key, void *unused, void *state, void *copy, int *copied);
  int (*forget)(word comm, int key, struct communicator *state, void *unused);
  int64_t sends, sent_bytes;

  // The core sets these.
  const char *warning; // About an unknown MPI.
  int engaged;   // Any call may need the core.
  int watching;  // Every collective does, to be counted or printed.
  int counting;  // Sends are counted.
  int key, world_size, proc_null;
  int64_t min_bytes;
  word handle_mask, in_place, comm_null, sum;
  word quiet_comm; // Errors on it are returned.
  int (*get_attr)(word comm, int key, struct communicator **state, int *found);
  int (*pack_size)(int count, word type, word comm, int *size);
  int (*type_size)(word type, int64_t *size);
  struct type_size types[TYPE_SLOTS]; // The common predefined ones.
};

// The slot that holds a type, or else the empty one where it belongs.
static inline struct type_size *type_slot(struct shared *s, word type) {
  uint64_t i = type * 0x9e3779b97f4a7c15u >> (64 - TYPE_SLOT_BITS);
  while (s->types[i].type != type && s->types[i].type) i = (i + 1) % TYPE_SLOTS;
  return &s->types[i];
}

#endif
