// What the shim and the core share. Handles and addresses are words, whatever the ABI.
#ifndef SKEIN_PROTOCOL_H
#define SKEIN_PROTOCOL_H

#include <stdint.h>

typedef uintptr_t word;

// Up to KINDS, in the order of config.Call, where the non-blocking and persistent forms follow in
// the same order. The later ones have one config.Call for all their forms.
enum kind {
  ALLREDUCE, REDUCE, REDUCE_SCATTER, BCAST, ALLGATHER, ALLGATHERV,
  ALLTOALL, ALLTOALLV, GATHER, GATHERV, SCATTER, SCATTERV, KINDS,
  ALLTOALLW = KINDS, NEIGHBOR_ALLGATHER, NEIGHBOR_ALLGATHERV, NEIGHBOR_ALLTOALL, NEIGHBOR_ALLTOALLV, NEIGHBOR_ALLTOALLW
};
enum form { BLOCKING, NON_BLOCKING, PERSISTENT };
enum { ALLTOALLW_CALL = 2 * KINDS, NEIGHBOR_CALL, SEND_CALL, CALLS };

// Why a call is not compressed, in the order of report.Reason.
enum reason {
  TOO_SMALL, ONE_HOST, DID_NOT_PAY, TYPE, OPERATOR, INTERCOMMUNICATOR, OFF, OTHER, NO_PROGRESS, BEING_TIMED,
  SUM_ORDER, SOCKETS,
  REASONS, NO_REASON = REASONS
};

// The kinds of call that are only counted, in the order of report.Beyond.
enum beyond { BARRIER, SCAN, ONE_SIDED, PARTITIONED, BEYOND };

// The value of our attribute on a datatype that is not in the table of predefined ones.
struct derived {
  int64_t size;
  word core; // The core's handle for its description, or 0.
  // The core sets these once it has seen that the type is valid, and lies in memory as in a message.
  int dense, width;
};

// The send or the receive arguments of a call.
struct side {
  word buffer, type;
  int64_t count;
  int varying;             // There is a count for each rank instead.
  word counts, offsets;    // Arrays of int, or of int64_t in a wide call.
  word types;              // In a w call, an array of handles.
  word rest;               // In a split call, the counts that were left to MPI.
  struct derived *derived; // Null if the type is predefined or invalid, or the side is empty.
};

// How many more calls of one class the selector leaves plain. All ranks count down together.
struct lease {
  uint16_t calls, why;
};
enum { SIZE_CLASSES = 48 };

enum topology { CARTESIAN, GRAPH, DISTRIBUTED_GRAPH, TOPOLOGIES };

// A rank's edges, in the order of their parts. MPI_PROC_NULL is negative in every ABI.
struct neighbors {
  enum topology topology;
  int sends, receives;
  int *destinations, *sources;
};

// In the order of plan.Matching.
enum matching { IN_ORDER, OPPOSITE, REVERSED, MATCHINGS };

// An engine.Crossing, in fixed point.
struct crossing {
  int64_t per_byte, messages;
};
enum { WHOLE = 1 << 30 };

// The value of our attribute on a communicator of the program's.
struct communicator {
  word core; // The core's handle for its own state.
  int rank, size;
  enum reason obstacle; // To every call on it.
  int one_host;         // Only AdaComp's rules can compress on it.
  int passes;           // No call on it is compressed or counted.
  int agreed;           // Its ranks know each other's context numbers.
  uint8_t *remote;      // By rank: whether a large pair or message with it is compressed.
  int32_t *world_ranks; // Both are null unless it is an intracommunicator within the world.
  word handle;
  struct neighbors *neighbors; // The shim reads them at first need.
  struct lease leases[CALLS][SIZE_CLASSES];
  int spans_hosts; // These two are set only for a report.
  struct crossing crossings[KINDS];

  // The shim's own.
  int holders, freed;
  int of_file;        // MPI made it for itself.
  word error_handler; // Once it is freed.
  struct claim *claims;
};

// What a non-blocking call of MPI's own needs until it completes.
struct inner {
  word request;
  void *counts, *narrowed; // From malloc.
};

struct call {
  enum kind kind;
  enum form form;
  int index;   // Its config.Call.
  int wide;    // A _c form.
  int adacomp; // AdaComp's rules cover it.
  struct side send, recv;
  word op, comm, request;
  int root;
  int64_t bytes; // As engine.Request defines them; negative if MPI would refuse the call.
  struct communicator *state;

  enum matching matching; // Of a call among neighbors.

  // A split call is one that is sized by pair, and whose small pairs MPI moves.
  int split;
  struct inner inner;
  int large_pairs; // This rank has some.

  // The core sets these.
  enum reason why; // If it leaves the call to MPI.
  word persistent; // Its handle for a persistent call that it took.
};

// The buffer of a point-to-point call, and what travels for it.
struct message {
  struct side side;
  int64_t bytes;
  int width;       // Of its floats, or 0.
  word core;       // The core's handle for a buffer that is open and has gaps.
  void *wire;      // From malloc. Null if the buffer itself is used.
  int64_t length;  // Of what travels.
  int peer;        // The rank in the world that a parcel is made for.
  uint32_t ticket; // Of a synchronous parcel.
  int lease;       // How many more of its size are left plain.
};

// What the core does with a message.
enum errand {
  OPEN_TO_SEND,
  OPEN_TO_RECEIVE,
  CLOSE,
  PACK,    // Sets the wire and its length if it makes a parcel, and the lease.
  OBSERVE, // Only reads it.
  COPY,    // Fills the wire with the buffer's bytes.
  INSPECT, // Sets bytes and the ticket, if the wire is a parcel.
  UNPACK,  // Fills the buffer from what came, as far as it fits, and sets length to that of the original.
  UNMARK,  // After a receive into the buffer has failed.
};

// Tags on the private communicator.
enum { NOTICE_TAG = 100, STAND_IN_TAG, HISTORY_TAG };

// How start-up went.
enum outcome { STARTED, UNKNOWN_MPI, BAD_SETTINGS };

// What the shim does once the core has begun a call.
enum next { RETURN, CALL_MPI, CALL_MPI_THEN_END };

// Calls are of one class if their sizes lie between the same powers of two.
static inline struct lease *lease_for(const struct call *call) {
  const int bits = 63 - __builtin_clzll(call->bytes | 1);
  return &call->state->leases[call->index][bits < SIZE_CLASSES ? bits : SIZE_CLASSES - 1];
}

enum { TYPE_SLOT_BITS = 8, TYPE_SLOTS = 1 << TYPE_SLOT_BITS };

struct predefined {
  word type;
  int32_t size;
  int16_t summable, width;
};

struct tally {
  int64_t calls, bytes, nanoseconds;
  int64_t crossing, messages; // Between hosts.
};

// What the shim needs to pass calls through by itself.
struct shared {
  // The shim sets these.
  int as_adacomp;
  const char *started_in; // The working directory before main, or null.
  void (*waiting)(int);
  int (*progress)(void); // For MPI to call whenever it makes progress itself.
  struct derived *(*derived_of)(word type);

  // The core sets these.
  const char *warning; // About an unknown MPI.
  uint32_t engaged;    // A bit for each call that may be compressed or must be seen.
  int pending;         // The number of requests that only the core can complete.
  int counting;        // There is a report.
  int threaded;        // Several threads may be in MPI at once.
  int off;             // The mode compresses nothing.
  int observing;       // The core reads what it otherwise might compress.
  int may_pay;         // Some call may be compressed.
  int overruns, mixes_up_swaps, writes_in_requests; // See the quirks of these names in package libmpi.
  int parcels;         // Messages may be compressed. It is the same on all ranks.
  int adacomp, adacomp_verbose;
  int world_rank, world_size, proc_null, any_source, any_tag, largest_tag;
  int truncation, error_in_status, error_pending;
  struct {
    int source, tag, error, ints;
    word ignore;
  } status;
  int64_t min_bytes, min_message_bytes, adacomp_min_bytes;
  int64_t threshold[CALLS];   // The least size, of the call or of a pair, that may pay.
  enum reason left_to_mpi[CALLS][2]; // Why the engine never takes a call's blocking form, and its others; or NO_REASON.
  int64_t quick_below[CALLS]; // Smaller calls need not be seen.
  word handle_mask, in_place, comm_null, comm_world, comm_self, request_null, info_null, sum, no_op, float_type, byte_type;
  word quiet_comm; // Errors on it are returned.
  struct predefined types[TYPE_SLOTS];

  // The shim counts these, and the core reads them.
  struct tally passed[CALLS][REASONS], beyond[BEYOND];
  int64_t nanoseconds_in_mpi;
};

// The slot that holds a type, or else the empty one where it belongs.
static inline struct predefined *type_slot(struct shared *s, word type) {
  uint64_t i = type * 0x9e3779b97f4a7c15u >> (64 - TYPE_SLOT_BITS);
  while (s->types[i].type != type && s->types[i].type) i = (i + 1) % TYPE_SLOTS;
  return &s->types[i];
}

// What a side of that type would have as its derived.
static inline struct derived *derived_for(struct shared *s, word type) { return type_slot(s, type)->size ? 0 : s->derived_of(type); }

#endif
