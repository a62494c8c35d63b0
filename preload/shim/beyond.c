// The calls that are never compressed, and that we define only for the report. Each is counted
// once MPI has taken it, which shows its arguments to be valid.
#include "beyond.h"

#include "communicators.h"
#include "core.h"
#include "counters.h"
#include "datatypes.h"
#include "requests.h"
#include "slow.h"
#include "symbols.h"

// Of our attribute on a window, which holds the state of the communicator that it was made on.
static int key;

static int forget(word window, int our_key, struct communicator *state, void *unused) {
  (void)window, (void)our_key, (void)unused;
  let_go(state);
  return 0;
}

void start_windows(void) {
  if (shared.counting) mpi()->win_create_keyval(decline_copy, forget, &key, NULL);
}

static int counts(int error) { return !error && shared.counting && !nested; }

static struct communicator *state_of(const struct hook *h, const arguments a) {
  struct communicator *state = remembered(a[h->comm]);
  return state || !look_up(a[h->comm] & shared.handle_mask, &state) ? state : NULL;
}

static int64_t bytes_at(const struct side_at *at, const arguments a) {
  struct derived *unkept;
  return at->count ? bytes_of(a[at->count], a[at->type], &unkept) : 0;
}

static void count_beyond(const struct hook *h, const arguments a, struct load load) {
  struct tally *tally = &shared.beyond[h->beyond];
  if (h->form != PERSISTENT) count_call(tally, load);
  else list_request((struct request){.handle = handle_at(a[h->request]), .persistent = 1, .collective = {.tally = tally, .load = load}});
}

// A Barrier sends what an Allreduce of nothing would, and a Scan at least what a Reduce would.
int pass_beyond(const struct hook *h, arguments a) {
  const int error = call_mpi(h, a, NULL);
  const struct communicator *state = counts(error) ? state_of(h, a) : NULL;
  if (!state) return error;
  if (h->beyond == BARRIER) count_beyond(h, a, (struct load){.messages = state->crossings[ALLREDUCE].messages});
  else if (h->beyond == SCAN) count_beyond(h, a, shared_load(state, REDUCE, bytes_at(&h->send, a)));
  else if ((int)a[h->send.peer] != shared.proc_null) count_beyond(h, a, message_load(state, a[h->send.peer], (int)a[h->many] * bytes_at(&h->send, a)));
  return 0;
}

int make_window(const struct hook *h, arguments a) {
  const int error = call_mpi(h, a, NULL);
  struct communicator *state = counts(error) ? state_of(h, a) : NULL;
  if (state) mpi()->win_set_attr(handle_at(a[h->made]), key, hold(state));
  return error;
}

// What is put and what is fetched both count on the rank that calls. Under MPI_NO_OP nothing is
// put, and those arguments need not be valid.
int access_window(const struct hook *h, arguments a) {
  const int error = call_mpi(h, a, NULL), target = a[h->send.peer];
  if (!counts(error) || target == shared.proc_null) return error;
  struct derived *unkept;
  const int puts = !h->op || (a[h->op] & shared.handle_mask) != shared.no_op;
  const int64_t bytes = h->elements ? bytes_of(h->elements - !puts, a[h->send.type], &unkept) : (puts ? bytes_at(&h->send, a) : 0) + bytes_at(&h->recv, a);
  struct communicator *state;
  int found = 0;
  mpi()->win_get_attr(a[h->window] & shared.handle_mask, key, &state, &found);
  count_beyond(h, a, found ? message_load(state, target, bytes) : (struct load){.bytes = bytes});
  return 0;
}

int pass_on(const struct hook *h, arguments a) { return call_mpi(h, a, NULL); }

int abort_job(const struct hook *h, arguments a) {
  if (shared.counting && !nested && !shared.world_rank) core_abandon();
  return call_mpi(h, a, NULL);
}
