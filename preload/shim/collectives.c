// The collectives, each with int counts and in its _c form.
#include "shim.h"

// part is the length of one rank's part if the arguments alone give it, and else 0.
// is_small sees it as bytes, and holds only if the core would pass the call through.
#define COLLECTIVE(name, parameters, arguments, part, is_small, ...)                  \
  __attribute__((noinline)) static int routed_##name parameters;                      \
  HOOK(name, parameters, arguments) {                                                 \
    if (!shared.engaged || nested) return REAL(name) arguments;                       \
    if (shared.watching) return routed_##name arguments;                              \
    __attribute__((unused)) const int64_t bytes = (part);                             \
    return is_small || passes(comm) ? REAL(name) arguments : routed_##name arguments; \
  }                                                                                   \
  static int routed_##name parameters {                                               \
    struct call call = {.comm = comm, .bytes = (part), __VA_ARGS__};                  \
    const enum next next = route(&call);                                              \
    if (next == RETURN) return call.error;                                            \
    nested++;                                                                         \
    return finish(&call, next, REAL(name) arguments);                                 \
  }

static inline int passes(word comm) { return remembered(comm) && last.state->passes; }

#define SMALL (bytes < shared.min_bytes)
#define SMALL_FOR_EACH (SMALL && bytes * (remembered(comm) ? last.state->size : shared.world_size) < shared.min_bytes)
#define SMALL_IN_ALL(counts, wide, type) (remembered(comm) && bytes_of_all(last.state, counts, wide, type) < shared.min_bytes)

#define ONE(buffer_, count_, type_) {.buffer = buffer_, .count = count_, .type = type_}
#define EACH(buffer_, counts_, offsets_, type_) \
  {.buffer = buffer_, .varying = 1, .counts = counts_, .offsets = offsets_, .type = type_}

// A rooted call's size is on the side that every rank has, unless the root works in
// place. Negative roots belong to intercommunicators, where neither side need be valid.
static inline int64_t rooted_part(int root, word own, int64_t count, word type, int64_t root_count, word root_type) {
  if (root < 0) return 0;
  return own == shared.in_place ? bytes_of(root_count, root_type) : bytes_of(count, type);
}

#define COLLECTIVES(c, count_t, is_wide)                                                                              \
  COLLECTIVE(Allreduce##c, (word in, word out, count_t n, word type, word op, word comm),                             \
             (in, out, n, type, op, comm), bytes_of(n, type), SMALL,                                                  \
             .kind = ALLREDUCE, .send = ONE(in, n, type), .recv = ONE(out, n, type), .op = op)                        \
  COLLECTIVE(Reduce##c, (word in, word out, count_t n, word type, word op, int root, word comm),                      \
             (in, out, n, type, op, root, comm), root == shared.proc_null ? 0 : bytes_of(n, type), SMALL,             \
             .kind = REDUCE, .send = ONE(in, n, type), .recv = ONE(out, n, type), .op = op, .root = root)             \
  COLLECTIVE(Reduce_scatter_block##c, (word in, word out, count_t n, word type, word op, word comm),                  \
             (in, out, n, type, op, comm), bytes_of(n, type), SMALL_FOR_EACH,                                         \
             .kind = REDUCE_SCATTER, .send = ONE(in, n, type), .recv = ONE(out, n, type), .op = op)                   \
  COLLECTIVE(Reduce_scatter##c, (word in, word out, word ns, word type, word op, word comm),                          \
             (in, out, ns, type, op, comm), 0, SMALL_IN_ALL(ns, is_wide, type), .wide = is_wide,                      \
             .kind = REDUCE_SCATTER, .send = ONE(in, 0, type), .recv = EACH(out, ns, 0, type), .op = op)              \
  COLLECTIVE(Bcast##c, (word buffer, count_t n, word type, int root, word comm),                                      \
             (buffer, n, type, root, comm), root == shared.proc_null ? 0 : bytes_of(n, type), SMALL,                  \
             .kind = BCAST, .send = ONE(buffer, n, type), .recv = ONE(buffer, n, type), .root = root)                 \
  COLLECTIVE(Allgather##c, (word in, count_t n, word in_type, word out, count_t m, word out_type, word comm),         \
             (in, n, in_type, out, m, out_type, comm), bytes_of(m, out_type), SMALL_FOR_EACH,                         \
             .kind = ALLGATHER, .send = ONE(in, n, in_type), .recv = ONE(out, m, out_type))                           \
  COLLECTIVE(Allgatherv##c, (word in, count_t n, word in_type, word out, word ms, word at, word out_type, word comm), \
             (in, n, in_type, out, ms, at, out_type, comm), 0, SMALL_IN_ALL(ms, is_wide, out_type), .wide = is_wide,  \
             .kind = ALLGATHERV, .send = ONE(in, n, in_type), .recv = EACH(out, ms, at, out_type))                    \
  COLLECTIVE(Alltoall##c, (word in, count_t n, word in_type, word out, count_t m, word out_type, word comm),          \
             (in, n, in_type, out, m, out_type, comm), bytes_of(m, out_type), SMALL_FOR_EACH,                         \
             .kind = ALLTOALL, .send = ONE(in, n, in_type), .recv = ONE(out, m, out_type))                            \
  COLLECTIVE(Alltoallv##c,                                                                                            \
             (word in, word ns, word from, word in_type, word out, word ms, word at, word out_type, word comm),       \
             (in, ns, from, in_type, out, ms, at, out_type, comm), 0, 0, .wide = is_wide,                             \
             .kind = ALLTOALLV, .send = EACH(in, ns, from, in_type), .recv = EACH(out, ms, at, out_type))             \
  COLLECTIVE(Gather##c, (word in, count_t n, word in_type, word out, count_t m, word out_type, int root, word comm),  \
             (in, n, in_type, out, m, out_type, root, comm), rooted_part(root, in, n, in_type, m, out_type), SMALL,   \
             .kind = GATHER, .send = ONE(in, n, in_type), .recv = ONE(out, m, out_type), .root = root)                \
  COLLECTIVE(Gatherv##c,                                                                                              \
             (word in, count_t n, word in_type, word out, word ms, word at, word out_type, int root, word comm),      \
             (in, n, in_type, out, ms, at, out_type, root, comm), 0, 0, .wide = is_wide,                              \
             .kind = GATHERV, .send = ONE(in, n, in_type), .recv = EACH(out, ms, at, out_type), .root = root)         \
  COLLECTIVE(Scatter##c, (word in, count_t n, word in_type, word out, count_t m, word out_type, int root, word comm), \
             (in, n, in_type, out, m, out_type, root, comm), rooted_part(root, out, m, out_type, n, in_type), SMALL,  \
             .kind = SCATTER, .send = ONE(in, n, in_type), .recv = ONE(out, m, out_type), .root = root)               \
  COLLECTIVE(Scatterv##c,                                                                                             \
             (word in, word ns, word from, word in_type, word out, count_t m, word out_type, int root, word comm),    \
             (in, ns, from, in_type, out, m, out_type, root, comm), 0, 0, .wide = is_wide,                            \
             .kind = SCATTERV, .send = EACH(in, ns, from, in_type), .recv = ONE(out, m, out_type), .root = root)

COLLECTIVES(, int, 0)
COLLECTIVES(_c, int64_t, 1)
