// A call seizes those of its requests that are listed, lets MPI work on the requests that
// stand for them, and settles those that MPI says have ended.
#include "completion.h"

#include <stdlib.h>

#include "parcel.h"
#include "receives.h"
#include "requests.h"
#include "slow.h"
#include "status.h"
#include "waiting.h"

enum { FEW = 16 };

struct seized {
  struct request *request;
  int index;
  word status; // If it has ended.
  int failed, stood_in;
};

struct batch {
  struct seized *seized; // In order of index.
  int count, stand_ins;
  struct seized few[FEW];
};

static void seize_all(struct batch *b, const struct completion *c) {
  b->seized = b->few, b->count = b->stand_ins = 0;
  for (int i = 0; i < c->count && count_of(&requests_listed); i++) {
    struct request *r = seize(handle_in(c->requests, i));
    if (!r) continue;
    if (b->count == FEW) b->seized = memcpy(or_abort(malloc(c->count * sizeof *b->few)), b->few, sizeof b->few);
    b->seized[b->count++] = (struct seized){.request = r, .index = i};
    b->stand_ins += r->inner != 0;
  }
}

static int by_index(const void *index, const void *s) { return *(const int *)index - ((const struct seized *)s)->index; }

static void mark(struct batch *b, int index, word status, int failed) {
  struct seized *s = bsearch(&index, b->seized, b->count, sizeof *s, by_index);
  if (s) s->status = status, s->failed = failed;
}

static int is_in_status(int error) {
  int class = 0;
  return error && !mpi()->error_class(error, &class) && class == shared.error_in_status;
}

// Reads from the call's results which requests have ended, and gives the number of statuses that it set.
static int mark_ended(struct batch *b, const struct completion *c, int error) {
  const int each = is_in_status(error), done = !c->done || *c->done;
  if (c->reach == ONE || c->reach == ANY) {
    if (done || error) mark(b, c->reach == ONE ? 0 : *c->index, c->statuses, error);
    return 1;
  }
  if (error && !each) return 0;
  if (c->reach == SOME) {
    for (int i = 0; i < *c->completed; i++) mark(b, c->indices[i], status_in(c->statuses, i), each && *error_in(status_in(c->statuses, i)));
    return *c->completed;
  }
  for (struct seized *s = b->seized; s < b->seized + b->count; s++) {
    const word status = status_in(c->statuses, s->index);
    if (each ? *error_in(status) != shared.error_pending : done) s->status = status, s->failed = each && *error_in(status);
  }
  return c->count;
}

// Gives a truncation as MPI gives its own, and returns the call's error.
static int report_truncation(const struct seized *s, const struct completion *c, int statuses, int error) {
  if (c->reach == ONE || c->reach == ANY) return raise_on(s->request->transfer.state, shared.truncation);
  for (int i = 0; i < statuses && !error; i++) *error_in(status_in(c->statuses, i)) = 0;
  *error_in(s->status) = shared.truncation;
  if (error) return error;
  raise_on(s->request->transfer.state, shared.truncation);
  return shared.error_in_status;
}

// handle is what MPI left in the request's place.
static void let_go_of(const struct seized *s, int keeps, word handle) {
  struct request *r = s->request;
  const int freed = handle == shared.request_null;
  if (freed && !r->persistent) return end_request(r);
  if (r->role == RECEIVING && s->status && !keeps) r->transfer.delivery.made = 0, r->transfer.idle = !s->failed;
  if (r->role == SENDING && freed) free_wire(&r->transfer.message);
  if (freed) r->inner = 0;
  if (freed && !s->stood_in) end_request(r); // Open MPI frees a persistent request that has failed.
  else put_back(r);
}

static int complete_batch(struct batch *b, struct completion c) {
  const word requests = c.requests, statuses = c.statuses;
  const int many = c.reach == ALL || c.reach == SOME;
  struct status few[FEW];
  if (statuses == shared.status.ignore) c.statuses = (word)(many && c.count > FEW ? or_abort(malloc(c.count * sizeof *few)) : few);
  if (b->stand_ins) { // The program's array may be constant.
    c.requests = (word)memcpy(or_abort(malloc(c.count * handle_bytes())), (void *)requests, c.count * handle_bytes());
    for (struct seized *s = b->seized; s < b->seized + b->count; s++)
      if ((s->stood_in = s->request->inner != 0)) set_handle_in(c.requests, s->index, s->request->inner);
  }
  if (c.reach == ANY) *c.index = -1;

  int error = ask_mpi(&c);

  const int set = mark_ended(b, &c, error);
  for (struct seized *s = b->seized; s < b->seized + b->count; s++) {
    struct request *r = s->request;
    const word own = r->handle, left = handle_in(c.requests, s->index);
    if (r->role == RECEIVING && s->status && settle(&r->transfer, s->status, s->failed) && !c.keeps) error = report_truncation(s, &c, set, error);
    let_go_of(s, c.keeps, left);
    if (s->stood_in) set_handle_in(c.requests, s->index, own);
  }
  if (b->stand_ins && !c.keeps) memcpy((void *)requests, (void *)c.requests, c.count * handle_bytes());
  if (b->stand_ins) free((void *)c.requests);
  if (c.statuses != statuses && c.statuses != (word)few) free((void *)c.statuses);
  return error;
}

static int complete(const struct completion *c) {
  struct batch b;
  seize_all(&b, c);
  const int error = b.count ? complete_batch(&b, *c) : ask_mpi(c);
  if (b.seized != b.few) free(b.seized);
  reap_receives();
  return error;
}

int wait_for(word request, word status) {
  return complete(&(struct completion){.reach = ONE, .count = 1, .requests = request, .statuses = status, .waits = 1});
}

// Whether the call has all the addresses that it needs. MPI refuses it otherwise.
static int is_whole(const struct hook *h, const arguments a) {
  const uint8_t needed[] = {h->request, h->done, h->index, h->completed, h->indices, shared.status.ignore ? h->status : 0};
  for (size_t i = 0; i < sizeof needed; i++)
    if (needed[i] && !a[needed[i]]) return 0;
  return 1;
}

int complete_requests(const struct hook *h, arguments a) {
  if (!is_whole(h, a)) return call_mpi(h, a, NULL);
  const int by_value = h->keeps && h->reach == ONE;
  return complete(&(struct completion){
      .reach = h->reach, .keeps = h->keeps, .waits = h->form == BLOCKING, .hook = h,
      .count = h->many ? (int)a[h->many] : 1, .requests = by_value ? (word)&a[h->request] : a[h->request], .statuses = a[h->status],
      .done = (int *)a[h->done], .index = (int *)a[h->index], .completed = (int *)a[h->completed], .indices = (int *)a[h->indices],
  });
}

// It gives a truth value, and may be called where MPI must make no progress.
int peek_at_request(const struct hook *h, arguments a) {
  struct request *r = seize(a[h->request] & shared.handle_mask);
  if (r && r->inner) a[h->request] = r->inner;
  struct status status;
  int done = call_mpi(h, a, NULL);
  if (done && r && r->role == RECEIVING) {
    const int error = mpi()->get_status(a[h->request], &done, &status);
    if (done) settle(&r->transfer, (word)&status, error);
  }
  if (r) put_back(r);
  if (!done) made_progress();
  return done;
}
