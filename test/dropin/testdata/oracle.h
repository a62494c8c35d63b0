// Makes a step's collective through the preloaded library, in any form, and through MPI itself,
// and compares every byte of the buffers.
#pragma once
#include "step.h"
#include <ctype.h>
#include <dlfcn.h>

#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define INIT(Name) MPIX_##Name##_init
#else
#define INIT(Name) MPI_##Name##_init
#endif

enum Form { BLOCKING, IMMEDIATE, PERSISTENT, FORMS, MPIS_OWN = FORMS };
static const char *const form_names[] = {"blocking", "immediate", "persistent", "MPI's own"};

static void *mpi_library;
static _Thread_local long changed; // values that differ from MPI's, within the bound

static inline void start_mpi(int thread_level) {
  // Open MPI 4.1's tuned Allgatherv hangs where the ranks' datatypes differ in size.
  setenv("OMPI_MCA_coll", "^tuned,han", 1);
  int provided = thread_level;
  if (thread_level == MPI_THREAD_SINGLE) MPI_Init(NULL, NULL);
  else MPI_Init_thread(NULL, NULL, thread_level, &provided);
  join_world();
  CHECK(provided == thread_level, "the thread level is %d", provided);
  Dl_info where;
  CHECK(dladdr(PMPI_Get_processor_name, &where) && (mpi_library = dlopen(where.dli_fname, RTLD_NOW)), "MPI's library not found");
}

static void describe(const Step *s, enum Form form) {
  snprintf(doing, sizeof doing, "%s %s of %s%s as rank %d of %d, root %d, layouts %d and %d, first counts %d and %d, run %d",
           form_names[form], call_names[s->call], s->element->name, s->in_place ? " in place" : "", s->me, s->size, s->root,
           s->send.layout, s->recv.layout, s->send.counts[0], s->recv.counts[0], s->run);
}

// Each call's arguments, given the names of a Side's arrays of counts and displacements.
#define SUMMED(C, D) in, out, n, type, s->op, comm
#define SUMMED_AT_ROOT(C, D) in, out, n, type, s->op, s->root, comm
#define SCATTERED(C, D) in, out, r->C, type, s->op, comm
#define BROADCAST(C, D) out, n, type, s->root, comm
#define EXCHANGED(C, D) in, sent, sent_type, out, n, type, comm
#define ROOTED(C, D) in, sent, sent_type, out, n, type, s->root, comm
#define ALLGATHERV(C, D) in, sent, sent_type, out, r->C, r->D, type, comm
#define GATHERV(C, D) in, sent, sent_type, out, r->C, r->D, type, s->root, comm
#define SCATTERV(C, D) in, t->C, t->D, sent_type, out, n, type, s->root, comm
#define ALLTOALLV(C, D) in, t->C, t->D, sent_type, out, r->C, r->D, type, comm

// Calls a function, in its large-count form if this rank drew that.
#if MPI_VERSION >= 4
#define LARGE(function) function##_c
#define EITHER(function, ARGUMENTS, ...) \
  (s->large ? LARGE(function)(ARGUMENTS(counts_c, displs_c), ##__VA_ARGS__) : function(ARGUMENTS(counts, displs), ##__VA_ARGS__))
#else
#define EITHER(function, ARGUMENTS, ...) function(ARGUMENTS(counts, displs), ##__VA_ARGS__)
#endif

#define REAL(function) ((__typeof__(function) *)dlsym(mpi_library, #function))
#define CALL(Name, Iname, ARGUMENTS)                                 \
  (form == BLOCKING     ? EITHER(MPI_##Name, ARGUMENTS)              \
   : form == IMMEDIATE  ? EITHER(MPI_##Iname, ARGUMENTS, request)    \
   : form == PERSISTENT ? EITHER(INIT(Name), ARGUMENTS, MPI_INFO_NULL, request) \
                        : REAL(MPI_##Name)(ARGUMENTS(counts, displs)))

static int dispatch(const Step *s, enum Form form, MPI_Request *request) {
  const Side *t = &s->send, *r = &s->recv;
  int plain = form == MPIS_OWN, sent = t->counts[0], n = r->counts[0];
  MPI_Comm comm = plain ? s->comm : s->tested;
  MPI_Datatype sent_type = plain ? t->type : t->tested, type = plain ? r->type : r->tested;
  void *in = t->memory[plain] + t->origin, *out = r->memory[plain] + r->origin;
  if (s->in_place && scatters(s)) out = MPI_IN_PLACE;
  else if (s->in_place) in = MPI_IN_PLACE;
  switch (s->call) {
  case ALLREDUCE: return CALL(Allreduce, Iallreduce, SUMMED);
  case REDUCE: return CALL(Reduce, Ireduce, SUMMED_AT_ROOT);
  case REDUCE_SCATTER_BLOCK: return CALL(Reduce_scatter_block, Ireduce_scatter_block, SUMMED);
  case REDUCE_SCATTER: return CALL(Reduce_scatter, Ireduce_scatter, SCATTERED);
  case BCAST: return CALL(Bcast, Ibcast, BROADCAST);
  case ALLGATHER: return CALL(Allgather, Iallgather, EXCHANGED);
  case ALLTOALL: return CALL(Alltoall, Ialltoall, EXCHANGED);
  case GATHER: return CALL(Gather, Igather, ROOTED);
  case SCATTER: return CALL(Scatter, Iscatter, ROOTED);
  case ALLGATHERV_: return CALL(Allgatherv, Iallgatherv, ALLGATHERV);
  case ALLTOALLV_: return CALL(Alltoallv, Ialltoallv, ALLTOALLV);
  case GATHERV_: return CALL(Gatherv, Igatherv, GATHERV);
  default: return CALL(Scatterv, Iscatterv, SCATTERV);
  }
}

// Makes the call. It returns a persistent request inactive, and a null one for a blocking call.
static MPI_Request call(const Step *s, enum Form form) {
  MPI_Request request = MPI_REQUEST_NULL;
  describe(s, form);
  CHECK(dispatch(s, form, &request) == MPI_SUCCESS, "the call failed");
  return request;
}

static void call_oracle(const Step *s) {
  // MPICH 4.0 crashes on a large in-place Reduce to a root other than 0.
  if (!(s->call == REDUCE && s->may_be_in_place && s->root)) call(s, MPIS_OWN);
}

static inline void wait_and_free(MPI_Request request) {
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
}

static inline void call_and_wait(const Step *s, enum Form form) {
  MPI_Request request = call(s, form);
  if (form == PERSISTENT) MPI_Start(&request);
  wait_and_free(request);
}

static inline enum Form form_of(char letter) { return letter == 'b' ? BLOCKING : letter == 'i' ? IMMEDIATE : PERSISTENT; }

// Writes the call's name in the settings and the report.
static void name_call(char name[32], const Step *s, enum Form form) {
  sprintf(name, "%s%s", form == BLOCKING ? "" : "i", call_names[s->call == REDUCE_SCATTER_BLOCK ? REDUCE_SCATTER : s->call]);
  for (char *c = name; *c; c++) *c = tolower(*c);
}

typedef struct {
  char kind; // its first letter
  double size;
} Bound;

// The most that the job's settings may allow the call, whatever SKEIN_LOSSY_CALLS says.
static Bound bound_named(const char *name) {
  char variable[48] = "SKEIN_BOUND_";
  strcat(variable, name);
  for (char *c = variable; *c; c++) *c = toupper(*c);
  const char *text = getenv(variable) ? getenv(variable) : getenv("SKEIN_BOUND");
  return text && strchr(text, ':') ? (Bound){*text, atof(strchr(text, ':') + 1)} : (Bound){'e', 0};
}

static Bound bound_of(const Step *s, enum Form form) {
  char name[32];
  name_call(name, s, form);
  return bound_named(name);
}

// The error allowed on a value, or on a sum of values, of this magnitude.
static double allowed(const Step *s, Bound bound, double magnitude) {
  return bound.size * (bound.kind == 'p' ? magnitude : bound.kind == 'r' ? 2 * s->amplitude : 1);
}

static double real_at(const char *p, int width) { return width == 4 ? *(const float *)p : *(const double *)p; }

static void compare_moved(const Step *s, Bound bound) {
  const Side *r = &s->recv;
  int width = s->element->width;
  if (!memcmp(r->memory[0], r->memory[1], r->bytes)) return;
  CHECK(width && bound.size && !is_reduction(s), "the result is not MPI's, bit for bit");
  for (size_t at = 0; at < r->bytes; at += width) {
    if (!memcmp(r->memory[0] + at, r->memory[1] + at, width)) continue;
    double got = real_at(r->memory[0] + at, width), want = real_at(r->memory[1] + at, width);
    int ordinary = fabs(want) <= s->amplitude && fabs(want) >= (width == 4 ? FLT_MIN : DBL_MIN);
    CHECK(ordinary && fabs(got - want) <= allowed(s, bound, fabs(want)) && got * want >= 0, "byte %zu: %.17g, not %.17g", at, got, want);
    changed++;
  }
}

// Plain MPI rounds too, so a sum is held to the exact one, and the rest of the buffer to MPI's.
static void compare_sums(const Step *s, Bound bound) {
  const Side *r = &s->recv;
  int width = s->element->width, reals = s->element->size / width;
  size_t first = 0, n = r->counts[s->me] * reals;
  if (s->call == REDUCE && s->me != s->root) n = 0;
  if (s->call == REDUCE_SCATTER || s->call == REDUCE_SCATTER_BLOCK)
    for (int p = 0; p < s->me; p++) first += r->counts[p] * reals;
  for (size_t i = 0; i < n; i++) {
    long double exact = 0, size = 0;
    for (int p = 0; p < s->size; p++) {
      double x = input(s, p, 0, first + i);
      exact += x, size += fabs(x);
    }
    double got = real_at(r->memory[0] + r->origin + i * width, width);
    double rounding = s->size * (width == 4 ? FLT_EPSILON : DBL_EPSILON) / 2 * size;
    CHECK(fabsl(got - exact) <= allowed(s, bound, size) + rounding, "sum %zu: %.17g, not %.17Lg", i, got, exact);
    if (fabsl(got - exact) > rounding) changed++;
  }
  // In place, MPI leaves the input beyond the result undefined.
  size_t end = s->in_place ? r->bytes - MARGIN : r->origin + n * width;
  CHECK(!memcmp(r->memory[0], r->memory[1], r->origin) && !memcmp(r->memory[0] + end, r->memory[1] + end, r->bytes - end), "memory outside the result changed");
}

// Collective.
static void compare_ranks(const Step *s) {
  const Side *r = &s->recv;
  int parts = s->call == ALLGATHER || s->call == ALLGATHERV_ ? s->size : s->call == ALLREDUCE || s->call == BCAST;
  int position = 0;
  char *packed = malloc(r->bytes);
  for (int p = 0; p < parts; p++) MPI_Pack(part(r, 0, p), r->counts[p], r->type, packed, r->bytes, &position, s->comm);
  if (parts) check_same_everywhere(packed, position, s->comm);
  free(packed);
}

// Checks this rank's buffers, once both the call and the oracle's are complete.
static void compare(const Step *s, enum Form form) {
  describe(s, form);
  CHECK(!memcmp(s->send.memory[0], s->send.memory[1], s->send.bytes), "the send buffer changed");
  if (is_reduction(s) && s->op == MPI_SUM && s->element->width) compare_sums(s, bound_of(s, form));
  else compare_moved(s, bound_of(s, form));
}

// Checks a call that is complete, and frees its step. Collective.
static inline void finish_step(Step *s, enum Form form) {
  call_oracle(s);
  compare(s, form);
  compare_ranks(s);
  free_step(s);
}

// Rank 0 prints how many values changed, over all ranks.
static inline void print_changed(long mine) {
  long all;
  MPI_Reduce(&mine, &all, 1, MPI_LONG, MPI_SUM, 0, WORLD);
  if (rank == 0) printf("changed %ld\n", all), fflush(stdout);
}
