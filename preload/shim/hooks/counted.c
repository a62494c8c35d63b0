// The calls that the shim defines only to count them for the report, and Barrier, which a plan may make. Each is counted once MPI has
// accepted it, which shows its arguments to be valid.
#include <stdlib.h>

#include "slow.h"

// The key of the attribute on a window that holds the state of the communicator that it was made on.
static int key;

static int on_delete(word window, int own_key, void *state, void *unused) {
  (void)window, (void)own_key, (void)unused;
  rt_comm_release(state);
  return 0;
}

void hook_windows_start(void) {
  if (shared.counting) rt_pmpi()->Win_create_keyval(rt_attribute_decline_copy, on_delete, &key, NULL);
}

static int is_counted(int error) { return !error && shared.counting && !rt_go_is_entered(); }

// Returns the state of the call's communicator, or null if the call is not counted.
static struct communicator *counted_on(const struct hook *h, const arguments a, int error) {
  struct communicator *state;
  return is_counted(error) && !rt_comm_look_up(a[h->comm], &state) ? state : NULL;
}

static int64_t bytes_at(const struct side_at *at, const arguments a) {
  struct derived *unused;
  return at->count ? rt_type_bytes(a[at->count], a[at->type], &unused) : 0;
}

// A persistent call is counted at each start, if there is memory to list it.
static void count(const struct hook *h, const arguments a, struct load load) {
  struct tally *tally = &shared.counted_only[h->counted];
  if (h->form != PERSISTENT) return rt_tally_add_call(tally, load);
  struct request *r = malloc(sizeof *r);
  if (!r) return;
  *r = (struct request){.kind = PERSISTENT_COLLECTIVE, .tally = tally, .load = load};
  rt_request_list(r, rt_handle_load(a[h->request], 0));
}

static int barrier_as_usual(const struct hook *h, arguments a, struct call *call) { return (void)call, hook_collective_count(h, a); }

static void count_barrier(struct call *call) {
  rt_tally_add_call(&shared.counted_only[BARRIER], (struct load){.messages = call->state->crossings[ALLREDUCE].messages});
}

// A Barrier sends what an Allreduce of nothing would, and a Scan at least what a Reduce would.
int hook_collective_count(const struct hook *h, arguments a) {
  const int error = rt_call_mpi(h, a);
  const struct communicator *state = counted_on(h, a, error);
  if (state && h->counted == BARRIER) count(h, a, (struct load){.messages = state->crossings[ALLREDUCE].messages});
  else if (state) count(h, a, rt_load_of_share(state, REDUCE, bytes_at(&h->send, a)));
  return error;
}

int hook_barrier(const struct hook *h, arguments a) {
  struct communicator *state = NULL;
  const int error = shared.engaged & 1u << BARRIER_CALL && !rt_go_is_entered() ? rt_comm_look_up(a[h->comm], &state) : 0;
  if (error || !state || !state->by_host) return error ? error : hook_collective_count(h, a);
  struct call call = {.index = BARRIER_CALL, .comm = state->handle, .state = state};
  return coll_hosts_route(h, a, &call, barrier_as_usual, count_barrier);
}

int hook_window_make(const struct hook *h, arguments a) {
  const int error = rt_call_mpi(h, a);
  struct communicator *state = counted_on(h, a, error);
  if (state) rt_pmpi()->Win_set_attr(rt_handle_load(a[h->made], 0), key, rt_comm_retain(state));
  return error;
}

// What is put and what is fetched both count on the rank that calls. Under MPI_NO_OP nothing is
// put, and the arguments that describe it need not be valid.
int hook_window_access(const struct hook *h, arguments a) {
  const int error = rt_call_mpi(h, a), target = a[h->send.peer];
  if (!is_counted(error) || target == rt_abi.proc_null) return error;
  struct derived *unused;
  const int puts = !h->op || (a[h->op] & shared.handle_mask) != rt_abi.no_op;
  const int64_t bytes = h->elements ? rt_type_bytes(h->elements - !puts, a[h->send.type], &unused) : (puts ? bytes_at(&h->send, a) : 0) + bytes_at(&h->recv, a);
  struct communicator *state;
  int found = 0;
  rt_pmpi()->Win_get_attr(a[h->window] & shared.handle_mask, key, &state, &found);
  count(h, a, found ? rt_load_of_message(state, target, bytes) : (struct load){.bytes = bytes});
  return 0;
}

// Only MPI knows which ranks a file's bytes pass through, so they have no traffic, and are no message.
int hook_file_access(const struct hook *h, arguments a) {
  const int error = rt_call_mpi(h, a);
  if (!is_counted(error)) return error;
  const int64_t bytes = bytes_at(&h->send, a);
  rt_counter_add(&shared.counted_only[FILE_IO].calls, 1);
  if (bytes > 0) rt_counter_add(&shared.counted_only[FILE_IO].bytes, bytes);
  return 0;
}
