#include "hosts.h"

#include <string.h>

#include "../runtime/core.h"
#include "../runtime/counters.h"
#include "../runtime/pmpi.h"
#include "../runtime/process.h"
#include "blocks.h"
#include "pairs.h"
#include "spared.h"

// A call that a plan may make.
struct candidate {
  struct call *call;
  struct call_class of;
  struct blocks in, out;
  int64_t longest; // The longest block that this rank gives, or where all are known to all, the longest of those.
  int width;       // Of the floats that it combines, or 0.
};

static enum pattern pattern_of(const struct call *call) {
  if (call->index == BARRIER_CALL) return PATTERN_BARRIER;
  switch (call->kind) {
  case ALLREDUCE: case REDUCE: return PATTERN_ALLREDUCE;
  case BCAST: return PATTERN_BCAST;
  case ALLGATHER: case ALLGATHERV: return PATTERN_ALLGATHER;
  case GATHER: case GATHERV: return PATTERN_GATHER;
  case SCATTER: case SCATTERV: return PATTERN_SCATTER;
  default: return PATTERN_ALLTOALL;
  }
}

// Returns 0 unless a plan can give a reduction MPI's own result. Of a floating-point sum that needs a proof of MPI's
// order, which is made only for Allreduce.
static int classify_reduction(struct candidate *c) {
  const struct predefined *type = type_slot(&shared, c->call->recv.type);
  int op = 0;
  while (op < OPERATORS && shared.operators[op] != c->call->op) op++;
  if (!(type->operators >> op & 1) || c->longest > LONGEST_PART) return 0;
  c->width = type->summable ? type->width : 0;
  if (!c->width || op) return 1;
  c->of.ordered = 1, c->of.unit = c->longest, c->of.size = type->size, c->of.width = c->width;
  return c->call->kind == ALLREDUCE;
}

// Finds a call's class, or returns 0 if it has none. With valid arguments all ranks get the same answer.
static int classify(struct candidate *c) {
  struct call *call = c->call;
  const enum pattern pattern = pattern_of(call);
  c->of = (struct call_class){.unit = LEAST_UNIT, .call = call->index, .pattern = pattern};
  if (call->state->obstacle != NO_REASON || !coll_blocks_find(call, pattern, &c->in, &c->out)) return 0;
  if (pattern == PATTERN_BARRIER) return 1;
  const int64_t limit = shared.by_host_limit[call->index];
  c->longest = coll_blocks_longest(call, c->in.count ? &c->in : &c->out);
  if (coll_is_sized_by_pair(call->kind)) {
    if (!c->in.count) c->longest = 0;
    c->of.varying = 1, c->of.unit = limit < LONGEST_PART ? limit : LONGEST_PART;
    return limit > 0;
  }
  if (call->kind == ALLGATHERV) c->of.varying = 1, c->longest = coll_blocks_longest(call, &c->out);
  if (c->longest <= 0 || c->longest > LONGEST_BLOCK || call->bytes > limit) return 0;
  while (c->of.unit < c->longest) c->of.unit *= 2;
  return pattern != PATTERN_ALLREDUCE || classify_reduction(c);
}

// Returns null if the class is new and the table has no room for it.
static struct route *route_of(struct by_host *table, const struct call_class *c) {
  uint64_t i = ((uint64_t)c->unit << 16 | c->call << 8 | c->size) * HASH_MULTIPLIER >> (64 - ROUTE_BITS);
  while (table->routes[i].of.unit && memcmp(&table->routes[i].of, c, sizeof *c)) i = (i + 1) % (1 << ROUTE_BITS);
  struct route *route = &table->routes[i];
  if (route->of.unit) return route;
  if (table->classes == MOST_ROUTES || (c->ordered && table->ordered_classes == MOST_ORDERED_ROUTES)) return NULL;
  table->classes++, table->ordered_classes += c->ordered;
  *route = (struct route){.of = *c, .calls = shared.by_host_first_calls};
  return route;
}

// Whether some float's place among the operands could show in the result. That holds for a NaN, whose payload may be
// passed on. In a minimum or a maximum it also holds for a value that may equal 0 and has other bits.
static int has_special_value(struct slot vector, int width, int is_sum) {
  const uint64_t sign = 1ull << (8 * width - 1), least_normal = 1ull << (width == 4 ? 23 : 52), infinity = sign - least_normal;
  int found = 0;
  for (int64_t at = 0; at < vector.bytes; at += width) {
    const uint64_t bits = width == 4 ? *(const uint32_t *)(vector.at + at) : *(const uint64_t *)(vector.at + at), size = bits & ~sign;
    found |= size > infinity || (!is_sum && bits && size < least_normal);
  }
  return found;
}

static struct plan *plan_of(const struct route *route, const struct call *call) { return &route->plans[(unsigned)call->root % ROUTE_PLANS]; }

// Runs a plan. *vetoed is set if the call is still to be made, and it is then so on all ranks.
static int run_plan(const struct candidate *c, const struct route *route, int *vetoed) {
  struct run run = {.call = c->call, .plan = plan_of(route, c->call), .varying = c->of.varying, .unused = c->call->state->by_host->scratch};
  run.unit = run.varying ? route->unit : c->longest;
  run.slots = coll_run_take(&run, run.plan->slots * sizeof *run.slots);
  // Ranks whose floating-point modes differ get different results from MPI.
  run.stamp = (uint64_t)run.unit << 32 | (c->width ? rt_fp_mode() : 0);
  int error = 0;
  if (coll_blocks_longest(c->call, &c->in) > run.unit) run.stamp = VETO;
  else error = coll_blocks_load(&run, &c->in, c->of.pattern == PATTERN_ALLREDUCE);
  if (!error && c->width && has_special_value(run.slots[0], c->width, c->of.ordered)) run.stamp = VETO;
  if (!error) error = coll_run_steps(&run);
  *vetoed = !error && run.stamp == VETO;
  if (!error && !*vetoed) error = coll_blocks_store(&run, &c->out);
  if (error) rt_pmpi()->Comm_call_errhandler(c->call->comm, error);
  return error;
}

int coll_hosts_route(const struct hook *h, arguments a, struct call *call, usual_route *usual, void (*count)(struct call *)) {
  struct candidate c = {.call = call};
  struct route *route = classify(&c) ? route_of(call->state->by_host, &c.of) : NULL;
  if (!route) return usual(h, a, call);
  if (!route->calls || (route->planned && plan_of(route, call)->root != call->root)) rt_core_plan(call, route);
  route->calls--;

  const int timed = route->timed, measured = timed && shared.counting;
  const struct excess before = measured ? coll_spared_read() : (struct excess){0};
  int error = timed ? coll_spared_barrier(call->comm) : 0, vetoed = 0;
  const int64_t start = timed ? rt_clock_read(CLOCK_MONOTONIC) : 0;
  if (!error && route->planned) error = run_plan(&c, route, &vetoed);
  if (error) return error;
  // A veto costs the plan's time for nothing, so it brings the next trial nearer.
  if (vetoed) route->calls -= (route->calls + 7LL) / 8;
  if (route->planned && shared.counting) rt_counter_add(vetoed ? &shared.by_host_vetoes : &shared.by_host_calls, 1);
  if (!route->planned || vetoed) error = usual(h, a, call);
  else if (shared.counting) count(call), coll_spared_count(route);
  if (timed && !error) route->elapsed = rt_clock_read(CLOCK_MONOTONIC) - start;
  if (measured && !error && !vetoed) coll_spared_measure(route, call, before);
  return timed && !error ? coll_spared_barrier(call->comm) : error;
}
