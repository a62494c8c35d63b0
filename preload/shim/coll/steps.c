#include "steps.h"

#include <string.h>

#include "../runtime/abi.h"
#include "../runtime/pmpi.h"

// The transfers of one direction that have started and not been waited for.
struct transfers {
  word requests;
  int count;
};

static word *next_request(struct transfers *t) { return (word *)rt_handle_address(t->requests, t->count++); }

static int wait_for(struct transfers *t) {
  const int count = t->count;
  t->count = 0;
  return rt_pmpi()->Waitall(count, t->requests, rt_abi.status_ignore);
}

static size_t header_bytes(const struct run *run, const struct step *s) { return sizeof run->stamp + (run->varying ? s->count * sizeof(int32_t) : 0); }

static struct slot compose(struct run *run, const struct step *s) {
  struct slot message = {run->unused, sizeof run->stamp};
  memcpy(message.at, &run->stamp, sizeof run->stamp);
  if (run->stamp != VETO) {
    int32_t *lengths = (int32_t *)(message.at + sizeof run->stamp);
    message.bytes = header_bytes(run, s);
    for (int i = 0; i < s->count; i++) {
      const struct slot *block = &run->slots[run->plan->lists[s->first + i]];
      if (run->varying) lengths[i] = block->bytes;
      if (block->bytes) memcpy(message.at + message.bytes, block->at, block->bytes);
      message.bytes += block->bytes;
    }
  }
  coll_run_take(run, message.bytes);
  return message;
}

// Points the slots of a receive at the blocks in its message.
static void parse(struct run *run, const struct step *s, char *message) {
  if (memcmp(message, &run->stamp, sizeof run->stamp)) run->stamp = VETO;
  if (run->stamp == VETO) return;
  const int32_t *lengths = (const int32_t *)(message + sizeof run->stamp);
  char *at = message + header_bytes(run, s);
  for (int i = 0; i < s->count; i++) {
    run->slots[s->first + i] = (struct slot){at, run->varying ? lengths[i] : run->unit};
    at += run->slots[s->first + i].bytes;
  }
}

int coll_run_steps(struct run *run) {
  const struct pmpi *mpi = rt_pmpi();
  const struct call *call = run->call;
  const struct communicator *state = call->state;
  const struct step *steps = run->plan->steps;
  const size_t length = run->plan->length;
  struct transfers sends = {(word)coll_run_take(run, length * sizeof(word)), 0}, receives = {(word)coll_run_take(run, length * sizeof(word)), 0};
  char **received = coll_run_take(run, length * sizeof *received); // By step.
  struct slot latest = {0};
  int error = 0;
  for (size_t i = 0, parsed = 0; i < length && !error; i++) {
    const struct step *s = &steps[i];
    const int peer = state->world_ranks[s->peer];
    if (s->action == STEP_RECEIVE) {
      const size_t room = header_bytes(run, s) + s->count * run->unit;
      received[i] = coll_run_take(run, room);
      error = mpi->Irecv((word)received[i], room, rt_abi.byte, peer, coll_run_tag(state, state->rank), shared.quiet_comm, next_request(&receives));
    } else if (s->action == STEP_WAIT) {
      for (error = wait_for(&receives); parsed < i && !error; parsed++)
        if (steps[parsed].action == STEP_RECEIVE) parse(run, &steps[parsed], received[parsed]);
    } else if (s->action == STEP_COMBINE) {
      if (run->stamp != VETO) error = mpi->Reduce_local(run->slots[s->first].at, run->slots[s->second].at, call->recv.count, call->recv.type, call->op);
    } else {
      if (s->action == STEP_SEND) latest = compose(run, s);
      error = mpi->Isend((word)latest.at, latest.bytes, rt_abi.byte, peer, coll_run_tag(state, s->peer), shared.quiet_comm, next_request(&sends));
    }
  }
  return error ? error : wait_for(&sends);
}
