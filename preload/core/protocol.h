// What the shim and the core share. Handles and addresses are words, whatever the ABI.
#ifndef SKEIN_PROTOCOL_H
#define SKEIN_PROTOCOL_H

#include <stdint.h>

#include "by_host.h"
#include "constants.h"
#include "socket.h"

typedef uintptr_t word;

enum form { BLOCKING, NON_BLOCKING, PERSISTENT };

// The value of Skein's attribute on a datatype that is not in the table of predefined ones.
struct derived {
  word type;
  word core;           // The core's handle for its description of the type, or 0.
  int holds_no_floats; // The core has seen that a bound cannot apply to the type.
};

// The send or the receive arguments of a call.
struct side {
  word buffer, type;
  int64_t count;
  int varying;             // There is a count for each rank instead.
  word counts, offsets;    // Arrays of int, or of int64_t in a wide call.
  word types;              // In a w call, an array of handles.
  word rest;               // In a split call, the counts that were left to MPI.
  struct derived *derived; // Null if the type is predefined or invalid, the side is empty, or memory is short.
};

// How many more calls of one class the shim gives to MPI without asking the core, and why. All ranks count down together.
struct skip_count {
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

// An engine.Crossing. per_byte is in fixed point, where WHOLE stands for 1.
struct crossing {
  int64_t per_byte, messages;
};
enum { WHOLE = 1 << 30 };

// The value of Skein's attribute on a communicator of the program's.
struct communicator {
  word core; // The core's handle for its own state.
  int rank, size;
  enum reason obstacle; // Why every call on it is left to MPI, or NO_REASON.
  int one_host;         // The mode takes its ranks to be on one host, where only AdaComp's rules compress.
  int passes;           // No call on it is compressed or counted.
  int agreed;           // Its ranks know each other's context numbers.
  uint8_t *remote;      // By rank: whether the mode takes that rank to be on another host.
  int32_t *world_ranks; // By rank. This and remote are null unless it is an intracommunicator within the world.
  struct by_host *by_host; // Null unless its calls may be made by plans that know the hosts.
  word handle;
  struct neighbors *neighbors; // The shim reads them at first need.
  struct skip_count skip_counts[CALLS][SIZE_CLASSES];
  int spans_hosts; // This and crossings are set only for a report.
  struct crossing crossings[KINDS];

  // The shim's own.
  int references;
  int freed; // The program has freed the communicator.
};

// One collective of the program's.
struct call {
  enum kind kind;
  enum form form;
  int index;   // The call's config.Call.
  int wide;    // A _c form.
  int adacomp; // AdaComp's rules cover it.
  struct side send, recv;
  word op, comm, request;
  int root;
  int64_t bytes; // As engine.Request defines them; negative if MPI would refuse the call.
  struct communicator *state;

  enum matching matching; // How MPI matches repeated edges, in a call among neighbors.

  // A split call is one that is sized by pair, and whose small pairs MPI moves.
  int split;
  word small_pairs_request; // MPI's request for those, if the call is non-blocking.
  int large_pairs;          // This rank has some.

  // The core sets these.
  enum reason why; // Why it leaves the call to MPI, if it does.
  word persistent; // Its handle for a persistent call that it took.
};

// A send that the core is to round, or to read for an estimate.
struct message {
  struct side side;
  int64_t bytes;
  int peer;   // The destination's rank in the world.
  void *copy; // Room for the rounded values, or null if the send is to go exactly.
  int sampled; // The core is to read it. With neither this nor a copy, it only describes the type.

  // The core sets these.
  word copy_type;
  int copy_count;  // Not 0 if it has filled the copy.
  enum reason why; // NO_REASON if it has counted the send for the report. Otherwise the shim does.
};

// Tags on the private communicator: for history's notices, and for the start of the socket layer.
enum { HISTORY_TAG = 100, SOCKETS_TAG };

// How start-up went.
enum outcome { STARTED, UNKNOWN_MPI, BAD_SETTINGS };

// What the shim does once the core has begun a call.
enum next { RETURN, CALL_MPI, CALL_MPI_THEN_END };

// Calls of one config.Call are of one class if their sizes lie between the same powers of two.
static inline struct skip_count *skip_count_of(const struct call *call) {
  const int bits = 63 - __builtin_clzll(call->bytes | 1);
  return &call->state->skip_counts[call->index][bits < SIZE_CLASSES ? bits : SIZE_CLASSES - 1];
}

enum { TYPE_SLOT_BITS = 8, TYPE_SLOTS = 1 << TYPE_SLOT_BITS };

// An entry of the hash table of predefined types. width is that of its floats, or 0.
struct predefined {
  word type;
  int32_t size;
  int8_t summable, width;
  uint16_t operators; // A bit for each of shared.operators that a plan may apply to it.
};

// The shim's counts for one row of the report.
struct tally {
  int64_t calls, bytes, nanoseconds;
  int64_t crossing, messages; // Between hosts.
  int64_t floats;             // The part of crossing that a bound could apply to.
};

// What the shim needs to pass calls through by itself.
struct shared {
  // The shim sets these.
  int as_adacomp; // The library was preloaded as libadacomp.so.
  int threaded;   // Several threads may be in MPI at once.
  word handle_mask, in_place;
  const char *started_in; // The working directory before main, or null.
  void (*calling)(int);   // The core calls it before and after every call of MPI.
  void (*waiting)(int);   // The core calls it before and after it waits in MPI.
  int (*progress)(void);  // For MPI to call whenever it makes progress itself.
  struct derived *(*derived_of)(word type);
  word (*start_polled)(word request_at); // These two are runtime/polled.h's, or null if MPI has no such requests.
  int (*complete_polled)(word request);
  const struct socket_layer *sockets;

  // The core sets these.
  const char *warning; // What to say of an MPI that it does not know.
  uint32_t engaged;    // A bit for each call that may be compressed or must be seen.
  int pending;         // The number of requests that only the core can complete.
  int counting;        // There is a report.
  int off;             // The mode compresses nothing.
  int always;          // The mode compresses all that it can.
  int observing;       // The core reads what it otherwise might compress.
  int may_pay;         // Some collective may be compressed.
  int agrees_early;    // Some of those cannot wait for their ranks to agree on a context, so constructors do that.
  int mixes_up_swaps, writes_in_requests; // See the quirks of these names in package libmpi.
  int types_unheard;                      // It is unsafe for MPI to call the shim when a datatype is freed.
  int rounds_sends;     // Sends have a bound.
  int sockets_compress; // The socket layer compresses this rank's connections to other hosts.
  int adacomp, adacomp_verbose;
  int world_rank, world_size;
  int64_t min_bytes, min_message_bytes, adacomp_min_bytes;
  int64_t threshold[CALLS];   // The least size, of the call or of a pair, that may pay.
  enum reason left_to_mpi[CALLS][2]; // Why the engine never takes a call's blocking form, and its others; or NO_REASON.
  int64_t quick_below[CALLS]; // The hooks give smaller calls to MPI at once.
  int64_t by_host_limit[CALLS]; // byhost.Limit
  int by_host_first_calls;      // byhost.FirstCalls
  word operators[OPERATORS];    // The predefined ones that plans apply.
  word quiet_comm; // Skein's private communicator, whose errors are returned.
  struct predefined types[TYPE_SLOTS];

  // The shim counts these, and the core reads them.
  struct tally passed[CALLS][REASONS], counted_only[COUNTED_ONLY_KINDS];
  struct {
    int64_t calls, nanoseconds;
  } times[ACTIVITIES];
  struct {
    int64_t calls, bytes;
  } lengths[64]; // Entry i is for lengths up to 2 to the power of i.
  int64_t by_host_calls, by_host_vetoes, by_host_spared_bytes, by_host_spared_messages;
};

// The slot of the table that holds a type, or else the empty one where it belongs.
static inline struct predefined *type_slot(struct shared *s, word type) {
  uint64_t i = type * 0x9e3779b97f4a7c15u >> (64 - TYPE_SLOT_BITS);
  while (s->types[i].type != type && s->types[i].type) i = (i + 1) % TYPE_SLOTS;
  return &s->types[i];
}

// The value of struct side's field derived for a type.
static inline struct derived *derived_for(struct shared *s, word type) { return type_slot(s, type)->size ? 0 : s->derived_of(type); }

// cgo cannot call through a pointer.
static inline word start_polled(struct shared *s, word request_at) { return s->start_polled ? s->start_polled(request_at) : 0; }
static inline int complete_polled(struct shared *s, word request) { return s->complete_polled(request); }

#endif
