// The shim itself copies only predefined types in host memory. MPI copies all else, in a message from this rank to itself.
#include "blocks.h"

#include <string.h>

#include "../../internal/datatype/foreign.h"
#include "../runtime/abi.h"
#include "../runtime/datatypes.h"
#include "../runtime/pmpi.h"

// One block in the program's memory.
struct part {
  word at, type;
  int64_t count, bytes;
};

static struct part measure(const struct call *call, const struct side *s, int i) {
  struct derived *unused;
  struct part p = {s->buffer, s->types ? rt_handle_load(s->types, i) : s->type, s->varying ? rt_counts_load(s->counts, call->wide, i) : s->count, 0};
  p.bytes = rt_type_bytes(p.count, p.type, &unused);
  return p;
}

static int is_predefined(word type) { return type_slot(&shared, type)->size; }

// The same, with its address.
static struct part locate(const struct call *call, const struct blocks *b, int i) {
  const struct side *s = b->side;
  struct part p = measure(call, s, i);
  if (!b->has_parts || !p.bytes) return p;
  intptr_t lower_bound, extent = s->types ? 1 : type_slot(&shared, p.type)->size;
  if (!extent) rt_pmpi()->Type_get_extent(p.type, &lower_bound, &extent);
  p.at += (s->varying ? rt_counts_load(s->offsets, call->wide, i) : i * s->count) * extent;
  return p;
}

// A null buffer is also MPI_BOTTOM, from which a displacement may be an absolute address. No data lies below this one.
enum { LOWEST_ADDRESS = 4096 };

static int are_valid(const struct call *call, const struct blocks *b) {
  const struct side *s = b->side;
  if (!s) return 1;
  if (s->buffer == shared.in_place || (s->varying && !s->offsets)) return 0;
  for (int i = b->first; !s->buffer && i < b->first + b->count; i++) {
    const struct part p = locate(call, b, i);
    if (p.bytes && is_predefined(p.type) && (!s->varying || p.at < LOWEST_ADDRESS)) return 0;
  }
  return 1;
}

static struct blocks whole(struct side *s) { return (struct blocks){s, 0, 1, 0, -1}; }

int coll_blocks_find(struct call *call, enum pattern pattern, struct blocks *in, struct blocks *out) {
  struct side *send = &call->send, *recv = &call->recv;
  const int rank = call->state->rank, ranks = call->state->size, is_root = rank == call->root, in_place = send->buffer == shared.in_place;
  const struct blocks none = {.own = -1}, all_received = {recv, 0, ranks, 1, in_place ? rank : -1}, all_sent = {send, 0, ranks, 1, -1};
  const struct blocks own = in_place ? (struct blocks){recv, rank, 1, 1, -1} : whole(send);
  const int gets_sum = call->kind == ALLREDUCE || is_root;
  switch (pattern) {
  case PATTERN_BARRIER: *in = *out = none; break;
  case PATTERN_ALLREDUCE: *in = whole(in_place && gets_sum ? recv : send), *out = gets_sum ? whole(recv) : none; break;
  case PATTERN_ALLTOALL: *in = in_place ? all_received : all_sent, *out = all_received; break;
  case PATTERN_ALLGATHER: *in = own, *out = all_received; break;
  case PATTERN_BCAST: *in = is_root ? whole(recv) : none, *out = is_root ? none : whole(recv); break;
  case PATTERN_GATHER: *in = is_root ? own : whole(send), *out = is_root ? all_received : none; break;
  case PATTERN_SCATTER: *in = is_root ? all_sent : none, *out = is_root && recv->buffer == shared.in_place ? none : whole(recv); break;
  }
  return are_valid(call, in) && are_valid(call, out);
}

int64_t coll_blocks_longest(const struct call *call, const struct blocks *b) {
  int64_t longest = 0;
  for (int i = 0; i < b->count && (!i || b->side->varying); i++) longest = rt_bytes_max(longest, measure(call, b->side, b->first + i).bytes);
  return longest;
}

static int copy_by_mpi(const struct communicator *state, struct part from, struct part to) {
  const int tag = coll_run_tag(state, state->rank);
  return rt_pmpi()->Sendrecv(from.at, from.count, from.type, shared.world_rank, tag, to.at, to.count, to.type, shared.world_rank, tag,
                             shared.quiet_comm, rt_abi.status_ignore);
}

static struct part bytes_in(struct slot s) { return (struct part){(word)s.at, rt_abi.byte, s.bytes, s.bytes}; }

int coll_blocks_load(struct run *run, const struct blocks *in, int copies) {
  const int on_host = !any_gpu_is_loaded();
  int error = 0;
  for (int i = 0; i < in->count && !error; i++) {
    const struct part p = locate(run->call, in, in->first + i);
    const int readable = on_host && is_predefined(p.type);
    struct slot *s = &run->slots[i];
    *s = (struct slot){(char *)p.at, p.bytes};
    if (!p.bytes || (readable && !copies)) continue;
    s->at = coll_run_take(run, p.bytes);
    if (readable) memcpy(s->at, (char *)p.at, p.bytes);
    else error = copy_by_mpi(run->call->state, p, bytes_in(*s));
  }
  return error;
}

int coll_blocks_store(const struct run *run, const struct blocks *out) {
  const int on_host = !any_gpu_is_loaded();
  int error = 0;
  for (int i = 0; i < out->count && !error; i++) {
    const struct slot s = run->slots[run->plan->out[i]];
    if (i == out->own || !s.bytes) continue;
    const struct part p = locate(run->call, out, i);
    if (s.bytes > p.bytes) error = rt_abi.err_truncate;
    else if (on_host && is_predefined(p.type)) memmove((char *)p.at, s.at, s.bytes);
    else error = copy_by_mpi(run->call->state, bytes_in(s), p);
  }
  return error;
}
