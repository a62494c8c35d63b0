// Makes seeded random calls of Alltoallw and of the neighborhood collectives, on random topologies,
// and compares each with MPI's own.
//
//   edges SEED BATCHES FORMS
//
// FORMS has the first letter of each form to draw from: blocking, immediate, persistent.
// It holds results to SKEIN_BOUND_<CALL>, or else to SKEIN_BOUND, and prints how many values changed.
#include "oracle.h"

enum { MOST_EDGES = 32, TOGETHER = 3, RUNS = 2 };

enum Kind { ALLTOALLW_, NEAR_ALLGATHER, NEAR_ALLGATHERV, NEAR_ALLTOALL, NEAR_ALLTOALLV, NEAR_ALLTOALLW, KINDS };
static const char *const kind_names[] = {"Alltoallw",         "Neighbor_allgather", "Neighbor_allgatherv",
                                         "Neighbor_alltoall", "Neighbor_alltoallv", "Neighbor_alltoallw"};

// MPICH 4.0's own Neighbor_alltoallw goes wrong where a rank's two degrees differ, and so does
// its Ialltoallw in place on derived types, and Intel MPI's.
#if defined I_MPI_VERSION || (defined MPICH_NUMVERSION && MPICH_NUMVERSION < 40100000)
enum { OLD_MPICH = 1 };
#else
enum { OLD_MPICH = 0 };
#endif

typedef struct {
  MPI_Comm comm;
  int sends, receives, directed;
} Topology;

// The parts of a Side of the step, whose memory they lie in.
typedef struct {
  int n, counts[MOST_EDGES], displs[MOST_EDGES];
  MPI_Count counts_c[MOST_EDGES];
  MPI_Aint displs_c[MOST_EDGES], places[MOST_EDGES], addresses[2][MOST_EDGES];
  MPI_Datatype types[MOST_EDGES];
} Parts;

typedef struct {
  Step step;
  enum Kind kind;
  enum Form form;
  int at_bottom;
  Parts send, recv;
  MPI_Request request;
} Exchange;

static int common(uint64_t seed, int purpose, int n) { return mix(seed + mix(purpose)) % n; }

// Axes of one and two ranks are common, and repeat their neighbors if they are periodic.
static Topology draw_grid(uint64_t seed) {
  int axes = 1 + common(seed, 1, 3), extents[] = {1, 1, 1}, periodic[3];
  for (int left = ranks, factor = 2; left > 1;)
    if (left % factor) factor++;
    else extents[common(seed, 10 + left, axes)] *= factor, left /= factor;
  for (int axis = 0; axis < axes; axis++) periodic[axis] = common(seed, 2 + axis, 3) > 0;
  Topology t = {.sends = 2 * axes, .receives = 2 * axes};
  MPI_Cart_create(WORLD, axes, extents, periodic, 0, &t.comm);
  return t;
}

// Edges may repeat or loop, and a rank may have none.
static Topology draw_graph(uint64_t seed, int directed) {
  int n = 1 + common(seed, 1, 3 * ranks < 12 ? 3 * ranks : 12), from[MOST_EDGES], to[MOST_EDGES];
  for (int e = 0; e < n; e++) from[e] = common(seed, 100 + e, ranks), to[e] = common(seed, 200 + e, ranks);
  for (int e = 0; e < n && !directed; e++) from[n + e] = to[e], to[n + e] = from[e];
  int ends[MAX_RANKS], all[MOST_EDGES], listed = 0, sources[MOST_EDGES], weights[MOST_EDGES] = {0};
  Topology t = {.directed = directed};
  for (int r = 0; r < ranks; ends[r++] = listed)
    for (int e = 0; e < (directed ? n : 2 * n); e++) {
      if (from[e] == r) all[listed++] = to[e], t.sends += r == rank;
      if (to[e] == r && r == rank) sources[t.receives++] = from[e];
    }
  int *destinations = all + ends[rank] - t.sends;
  if (directed) MPI_Dist_graph_create_adjacent(WORLD, t.receives, sources, weights, t.sends, destinations, weights, MPI_INFO_NULL, 0, &t.comm);
  else MPI_Graph_create(WORLD, ranks, ends, all, 0, &t.comm);
  return t;
}

static Topology draw_topology(uint64_t seed) {
  Topology t = seed % 4 < 2 ? draw_grid(seed) : draw_graph(seed, seed % 2);
  if (common(seed, 9, 4)) return t;
  MPI_Comm original = t.comm;
  MPI_Comm_dup(original, &t.comm), MPI_Comm_free(&original);
  return t;
}

static int is_typed(const Exchange *x) { return x->kind == ALLTOALLW_ || x->kind == NEAR_ALLTOALLW; }
static int is_gather(const Exchange *x) { return x->kind == NEAR_ALLGATHER || x->kind == NEAR_ALLGATHERV; }
static int is_even(const Exchange *x) { return x->kind == NEAR_ALLGATHER || x->kind == NEAR_ALLTOALL; }

#define EVEN(C, D) in, t->counts[0], t->types[0], out, r->counts[0], r->types[0], s->comm
#define GATHERED(C, D) in, t->counts[0], t->types[0], out, r->C, r->D, r->types[0], s->comm
#define VARIED(C, D) in, t->C, t->D, t->types[0], out, r->C, r->D, r->types[0], s->comm
#define TYPED(C, D) in, t->C, t->D, t->types, out, r->C, r->D, r->types, s->comm
#define PLACED(C, D) in, t->C, x->at_bottom ? t->addresses[plain] : t->places, t->types, out, r->C, r->places, r->types, s->comm

// MPIs match repeated edges differently in different forms, so the oracle's call blocks only if ours does.
#define IN_FORM(Name, Iname, ARGUMENTS) \
  (plain && x->form != BLOCKING ? REAL(MPI_##Iname)(ARGUMENTS(counts, displs), request) : CALL(Name, Iname, ARGUMENTS))

static int make(const Exchange *x, enum Form form, MPI_Request *request) {
  const Step *s = &x->step;
  const Parts *t = &x->send, *r = &x->recv;
  int plain = form == MPIS_OWN;
  void *in = s->in_place ? MPI_IN_PLACE : x->at_bottom ? MPI_BOTTOM : s->send.memory[plain], *out = s->recv.memory[plain];
  switch (x->kind) {
  case ALLTOALLW_: return IN_FORM(Alltoallw, Ialltoallw, TYPED);
  case NEAR_ALLGATHER: return IN_FORM(Neighbor_allgather, Ineighbor_allgather, EVEN);
  case NEAR_ALLGATHERV: return IN_FORM(Neighbor_allgatherv, Ineighbor_allgatherv, GATHERED);
  case NEAR_ALLTOALL: return IN_FORM(Neighbor_alltoall, Ineighbor_alltoall, EVEN);
  case NEAR_ALLTOALLV: return IN_FORM(Neighbor_alltoallv, Ineighbor_alltoallv, VARIED);
  default: return IN_FORM(Neighbor_alltoallw, Ineighbor_alltoallw, PLACED);
  }
}

static void ask_oracle(Exchange x) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (x.kind == ALLTOALLW_) x.form = BLOCKING; // Open MPI's other forms go wrong in place.
  CHECK(make(&x, MPIS_OWN, &request) == MPI_SUCCESS, "MPI's own call failed");
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void set_part(Parts *p, int i, int count, MPI_Aint displacement, MPI_Aint place) {
  p->counts_c[i] = p->counts[i] = count, p->displs_c[i] = p->displs[i] = displacement, p->places[i] = place;
}

// Sends each part's length along its edge, since only MPI knows where it will arrive.
static void swap_lengths(const Exchange *x, int *sent, int *received) {
  Exchange y = {.step = {.comm = x->step.comm}, .kind = x->kind, .form = x->form};
  y.step.send.memory[1] = (char *)sent, y.step.recv.memory[1] = (char *)received;
  for (int i = 0; i < MOST_EDGES; i++) set_part(&y.send, i, 1, is_typed(x) ? i * sizeof(int) : i, i * sizeof(int)), y.send.types[i] = MPI_INT;
  y.recv = y.send;
  ask_oracle(y);
}

static MPI_Datatype draw_part_type(const Exchange *x, int purpose, int *group) {
  const Step *s = &x->step;
  int layout = OLD_MPICH && s->in_place && x->form != BLOCKING ? PLAIN : draw_mine(s, purpose, LAYOUTS + 1);
  *group = layout == PLAIN ? 1 : s->group;
  if (layout < LAYOUTS) return make_type(s, layout);
  MPI_Datatype type;
  MPI_Type_create_subarray(2, (int[]){s->group, 2}, (int[]){s->group, 1}, (int[]){0, 1}, MPI_ORDER_C, s->element->type, &type);
  MPI_Type_commit(&type);
  return type;
}

// Even parts lie end to end, and others in any order, with gaps.
static void lay_out(Exchange *x, Side *side, Parts *p, int purpose, int n, const int *lengths) {
  const Step *s = &x->step;
  int group = 1, even = is_even(x) || (is_gather(x) && p == &x->send), first = even || !n ? 0 : draw_mine(s, purpose, n);
  MPI_Aint end = 0, lower, extent;
  p->n = n;
  if (!is_typed(x)) p->types[0] = draw_part_type(x, purpose + 1, &group);
  p->counts[0] = lengths[0] / group;
  for (int k = 0; k < n; k++) {
    int i = (first + k) % n;
    p->types[i] = is_typed(x) ? draw_part_type(x, purpose + 1 + i, &group) : p->types[0];
    MPI_Type_get_extent(p->types[i], &lower, &extent);
    if (!even) end += extent * draw_mine(s, purpose + 50 + k, 3);
    set_part(p, i, lengths[i] / group, is_typed(x) ? end : end / extent, end);
    end += p->counts[i] * extent + (is_typed(x) ? lower : 0);
  }
  side->bytes = end + 2 * MARGIN;
  for (int plain = 0; plain < 2; plain++) {
    side->memory[plain] = malloc(side->bytes);
    for (int i = 0; i < n; i++) MPI_Get_address(side->memory[plain] + p->places[i], &p->addresses[plain][i]);
  }
}

static void draw_exchange(Exchange *x, Topology t, uint64_t seed, const char *forms) {
  static const Element elements[] = {ELEMENT(MPI_INT, 4, 0), ELEMENT(MPI_UNSIGNED_CHAR, 1, 0), ELEMENT(MPI_FLOAT, 4, 4),
                                     ELEMENT(MPI_DOUBLE, 8, 8), ELEMENT(MPI_C_DOUBLE_COMPLEX, 16, 8)};
  *x = (Exchange){.step = {.seed = seed, .call = ALLTOALLV_, .comm = t.comm, .me = rank, .size = ranks, .amplitude = 35}};
  Step *s = &x->step;
  x->kind = draw(s, 1, KINDS), x->form = form_of(forms[draw(s, 2, strlen(forms))]), x->request = MPI_REQUEST_NULL;
  if (OLD_MPICH && t.directed && x->kind == NEAR_ALLTOALLW) x->kind = NEAR_ALLTOALLV;
  s->element = &elements[draw(s, 3, LENGTH(elements))], s->group = draw(s, 4, 2) ? 1 : 3, s->large = draw_mine(s, 5, 2);
  s->in_place = x->kind == ALLTOALLW_ && draw(s, 6, 3) == 0;
  x->at_bottom = x->kind == NEAR_ALLTOALLW && draw_mine(s, 7, 3) == 0;
  if (x->kind == ALLTOALLW_) t.sends = t.receives = ranks;
  if (is_gather(x)) t.sends = 1;
  int sent[MOST_EDGES], received[MOST_EDGES];
  for (int i = 0; i < MOST_EDGES; i++) {
    sent[i] = is_even(x) ? length(s, 0, 0) : s->in_place && i < rank ? length(s, i, rank) : length(s, rank, i);
#if OMPI_MAJOR_VERSION >= 5
    // Its non-blocking Alltoallw, which Skein leaves to it, hangs or mixes parts up if, in place, some are empty.
    if (s->in_place && !sent[i]) sent[i] = s->group;
#endif
    received[i] = sent[i]; // which stays where there is no source
  }
  swap_lengths(x, sent, received);
  lay_out(x, &s->send, &x->send, 100, t.sends, sent);
  lay_out(x, &s->recv, &x->recv, 200, t.receives, received);
}

static void renew(Exchange *x) {
  Step *s = &x->step;
  s->run++;
  for (int plain = 0; plain < 2; plain++) {
    memset(s->send.memory[plain], UNTOUCHED, s->send.bytes);
    memset(s->recv.memory[plain], UNTOUCHED, s->recv.bytes);
  }
  const Parts *p = s->in_place ? &x->recv : &x->send;
  for (int i = 0; i < p->n; i++) {
    Side one = s->in_place ? s->recv : s->send;
    one.origin = p->places[i], one.type = p->types[i];
    fill(s, &one, 0, p->counts[i], i);
  }
}

static void mention(const Exchange *x) {
  const Step *s = &x->step;
  snprintf(doing, sizeof doing, "%s %s of %s%s, %d parts out and %d in, seed %llu, run %d", form_names[x->form], kind_names[x->kind],
           s->element->name, s->in_place ? " in place" : "", x->send.n, x->recv.n, (unsigned long long)s->seed, s->run);
}

static void begin(Exchange *x) {
  mention(x);
  CHECK(make(x, x->form, &x->request) == MPI_SUCCESS, "the call failed");
}

static void check(const Exchange *x) {
  const Step *s = &x->step;
  mention(x);
  CHECK(!memcmp(s->send.memory[0], s->send.memory[1], s->send.bytes), "the send buffer changed");
  compare_moved(s, bound_named(x->kind == ALLTOALLW_ ? "alltoallw" : "neighbor"));
}

static void free_parts(const Exchange *x, Parts *p, const Side *side) {
  for (int i = 0; i < (is_typed(x) ? p->n : 1); i++)
    if (p->types[i] != x->step.element->type) MPI_Type_free(&p->types[i]);
  free(side->memory[0]), free(side->memory[1]);
}

// The even ranks wait for their calls before this, and the odd ones after, so theirs must move while they are in it.
static void meet(int turn) {
  if (rank % 2 == turn) MPI_Barrier(WORLD);
}

// Some calls are in flight together, and the persistent ones run again.
static void run_batch(Topology t, uint64_t seed, const char *forms) {
  Exchange all[TOGETHER], *end = all + TOGETHER;
  for (Exchange *x = all; x < end; x++) {
    draw_exchange(x, t, seed = mix(seed), forms);
    if (x->form == PERSISTENT) begin(x);
  }
  for (int run = 0; run < RUNS; run++) {
    for (Exchange *x = all; x < end; x++)
      if (!run || x->form == PERSISTENT) renew(x), mention(x), ask_oracle(*x);
    for (Exchange *x = all; x < end; x++)
      if (x->form == PERSISTENT) MPI_Start(&x->request);
      else if (!run) begin(x);
    meet(1);
    for (Exchange *x = end; x-- > all;)
      if (!run || x->form == PERSISTENT) MPI_Wait(&x->request, MPI_STATUS_IGNORE), check(x);
    meet(0);
  }
  for (Exchange *x = all; x < end; x++) {
    if (x->form == PERSISTENT) MPI_Request_free(&x->request);
    free_parts(x, &x->send, &x->step.send), free_parts(x, &x->recv, &x->step.recv);
  }
}

int main(int argc, char **argv) {
  CHECK(argc == 4, "usage: edges SEED BATCHES FORMS");
  start_mpi(MPI_THREAD_SINGLE);
  Topology t;
  for (int batch = 0; batch < atoi(argv[2]); batch++) {
    uint64_t seed = mix(mix(atoi(argv[1])) + batch);
    if (batch % 3 == 0 && batch) MPI_Comm_free(&t.comm);
    if (batch % 3 == 0) t = draw_topology(seed);
    run_batch(t, seed, argv[3]);
  }
  print_changed(changed);
  return MPI_Finalize();
}
