// Draws one collective, with its buffers, for oracle.h to make and check.
#pragma once
#include "check.h"

enum { MAX_RANKS = 16, MARGIN = 64, UNTOUCHED = 0x7b }; // UNTOUCHED makes a huge float or double.

enum Call {
  ALLREDUCE, REDUCE, REDUCE_SCATTER_BLOCK, REDUCE_SCATTER,
  BCAST, ALLGATHER, ALLTOALL, GATHER, SCATTER,
  ALLGATHERV_, ALLTOALLV_, GATHERV_, SCATTERV_, CALLS
};
static const char *const call_names[CALLS] = {
    "Allreduce", "Reduce", "Reduce_scatter_block", "Reduce_scatter",
    "Bcast", "Allgather", "Alltoall", "Gather", "Scatter",
    "Allgatherv", "Alltoallv", "Gatherv", "Scatterv"};

// How a rank describes its elements. Ranks may differ in this.
enum Layout { PLAIN, GROUPED, STRIDED, REVERSED, SHIFTED, LAYOUTS };

typedef struct {
  MPI_Datatype type;
  const char *name;
  int size, width; // in bytes, of the element and of one real in it; width is 0 for integers
} Element;

// A send or receive buffer, with a part for each peer.
typedef struct {
  enum Layout layout;
  MPI_Datatype type, tested; // alike; the second is the preloaded call's, and may be freed early
  MPI_Aint extent;
  int counts[MAX_RANKS], displs[MAX_RANKS];
  MPI_Count counts_c[MAX_RANKS];
  MPI_Aint displs_c[MAX_RANKS];
  char *memory[2]; // for the preloaded call, and for MPI's own
  size_t bytes, origin;
} Side;

typedef struct {
  uint64_t seed;
  enum Call call;
  MPI_Comm comm, tested; // as a Side's types
  MPI_Op op;
  const Element *element;
  int me, size, root;
  int every_length;              // or 0 to draw them
  int run;                       // how often the inputs have been renewed
  int group;                     // every length is a multiple of it
  int may_be_in_place, in_place; // the first is the same on all ranks
  int large;                     // use the _c form
  double amplitude;
  Side send, recv;
} Step;

static inline int is_reduction(const Step *s) { return s->call < BCAST; }
static inline int is_v(const Step *s) { return s->call >= ALLGATHERV_ || s->call == REDUCE_SCATTER; }

// A number below n that all ranks draw alike for the same purpose.
static int draw(const Step *s, int purpose, int n) { return mix(s->seed + mix(purpose)) % n; }
static int draw_mine(const Step *s, int purpose, int n) { return draw(s, purpose + 10000 * (s->me + 1), n); }

// The number of elements that go from one rank to another.
static int length(const Step *s, int from, int to) {
  if (s->every_length) return s->every_length;
  if (!is_v(s) || s->call == SCATTERV_ || s->call == REDUCE_SCATTER) from = 0;
  if (!is_v(s) || s->call == GATHERV_ || s->call == ALLGATHERV_) to = 0;
  static const int most[] = {1, 4, 300, 300, 3000, 3000, 3000, 3000, 20000, 20000};
  int pair = 1000 + 2 * (from * MAX_RANKS + to), class = draw(s, pair, 61);
  return draw(s, pair + 1, class == 60 ? 250000 : most[class % LENGTH(most)]) / s->group * s->group;
}

// From 512 KiB on, MPICH 4.0's own Reduce_scatter in place aborts if a rank's part overlaps the start of the buffer.
static inline int overlaps_in_mpich(const Step *s) {
  size_t offset = 0, overlaps = 0;
  for (int to = 0; to < s->size; to++) {
    const size_t part = length(s, 0, to);
    overlaps |= offset && part > offset, offset += part;
  }
  return overlaps && offset * sizeof(double _Complex) >= 512 << 10;
}

// The i-th real of what rank from sends in its given part.
static double input(const Step *s, int from, int part, size_t i) {
  double x = s->amplitude * wave(s->seed % 9973 + from * 31 + part + s->run * 1009, i);
  if (i % 1500 > 1300) x = 0;
  if (!is_reduction(s) && i % 997 == 5) x = (double[]){NAN, -INFINITY, -0.0, s->element->width == 4 ? 1e-40 : 1e-310}[i % 4];
  return s->element->width == 4 ? (float)x : x;
}

static char *part(const Side *side, int plain, int p) { return side->memory[plain] + side->origin + side->displs[p] * side->extent; }

static MPI_Datatype make_type(const Step *s, enum Layout layout) {
  MPI_Datatype element = s->element->type, type;
  switch (layout) {
  case GROUPED: MPI_Type_contiguous(s->group, element, &type); break;
  case STRIDED: MPI_Type_vector(s->group, 1, 2, element, &type); break;
  case REVERSED: MPI_Type_create_indexed_block(s->group, 1, (int[]){2, 1, 0} + 3 - s->group, element, &type); break;
  case SHIFTED: MPI_Type_create_indexed_block(1, s->group, (int[]){2}, element, &type); break;
  default: return element;
  }
  MPI_Type_commit(&type);
  return type;
}

// Makes the side's datatype, and returns how many elements one holds.
static int draw_type(const Step *s, Side *side, int purpose) {
  side->layout = is_reduction(s) || s->every_length || draw_mine(s, purpose, 2) ? PLAIN : draw_mine(s, purpose + 1, LAYOUTS);
#ifndef OPEN_MPI
  // MPICH's own large Allgatherv fails where the ranks' receive types differ in extent.
  if (s->call == ALLGATHERV_ && side == &s->recv && !s->every_length) side->layout = draw(s, purpose, LAYOUTS);
#endif
#ifdef I_MPI_VERSION
  // Intel MPI 2021.17's own Allgather, and its Gather or Scatter, go wrong on derived types.
  if (s->call == ALLGATHER || s->call == GATHER || s->call == SCATTER) side->layout = PLAIN;
#endif
  side->type = make_type(s, side->layout), side->tested = make_type(s, side->layout);
  MPI_Aint lower;
  MPI_Type_get_extent(side->type, &lower, &side->extent);
  return side->layout == PLAIN ? 1 : s->group;
}

// Lays out parts of these lengths: end to end, or in a v call in any order, with gaps, and some before the origin.
static void draw_side(const Step *s, Side *side, int purpose, int parts, const int *lengths) {
  int group = draw_type(s, side, purpose), loose = s->call >= ALLGATHERV_ && parts > 1;
  int first = loose ? draw_mine(s, purpose + 2, parts) : 0, before = loose ? draw_mine(s, purpose + 3, 2) * 5 : 0, end = 0;
  for (int k = 0; k < parts; k++) {
    int p = (first + k) % parts;
    side->counts_c[p] = side->counts[p] = lengths[p] / group;
    side->displs_c[p] = side->displs[p] = end - before;
    end += side->counts[p] + (loose ? draw_mine(s, purpose + 4 + k, 3) : 0);
  }
  side->origin = MARGIN + before * side->extent;
  side->bytes = 2 * MARGIN + (end + before) * side->extent;
  for (int plain = 0; plain < 2; plain++) side->memory[plain] = malloc(side->bytes);
}

// Writes this rank's input of the given number into count items from part p on.
static void fill(const Step *s, Side *side, int p, int count, int number) {
  int size, width = s->element->width;
  MPI_Type_size(side->type, &size);
  size *= count;
  char *packed = malloc(size + 1);
  for (int i = 0; i < size / (width ? width : 1); i++) {
    if (width == 4) ((float *)packed)[i] = input(s, s->me, number, i);
    else if (width == 8) ((double *)packed)[i] = input(s, s->me, number, i);
    // Sums of bytes must not overflow, since some of Open MPI's saturate.
    else packed[i] = i % 4 ? 0 : is_reduction(s) ? 8 + 7 * wave(s->me + s->run, i) : 100 * wave(s->me + number + s->run, i);
  }
  for (int plain = 0; plain < 2; plain++) MPI_Unpack(packed, size, &(int){0}, part(side, plain, p), count, side->type, s->comm);
  free(packed);
}

static void free_tested_type(Side *side) {
  if (side->layout != PLAIN && side->tested != MPI_DATATYPE_NULL) MPI_Type_free(&side->tested);
}

static void free_side(Side *side) {
  free_tested_type(side);
  if (side->layout != PLAIN) MPI_Type_free(&side->type);
  free(side->memory[0]), free(side->memory[1]);
}

static inline void free_step(Step *s) { free_side(&s->send), free_side(&s->recv); }

static int scatters(const Step *s) { return s->call == SCATTER || s->call == SCATTERV_; }
static int all_to_all(const Step *s) { return s->call == ALLTOALL || s->call == ALLTOALLV_; }
static int parts_sent(const Step *s) { return scatters(s) || all_to_all(s) ? s->size : 1; }
static int parts_received(const Step *s) { return scatters(s) || s->call == BCAST ? 1 : s->size; }
static int parts_summed(const Step *s) { return s->call >= REDUCE_SCATTER_BLOCK ? s->size : 1; }

static void draw_reduction(Step *s) {
  int lengths[MAX_RANKS], total = 0, parts = parts_summed(s);
  for (int p = 0; p < parts; p++) total += lengths[p] = length(s, 0, p);
  draw_side(s, &s->send, 100, parts, lengths);
  draw_side(s, &s->recv, 200, parts, lengths);
  for (int p = parts; p < s->size; p++) s->recv.counts[p] = total;
}

static void draw_move(Step *s) {
  int out[MAX_RANKS], in[MAX_RANKS], swaps = all_to_all(s) && s->in_place;
  for (int p = 0; p < s->size; p++) {
    // In place, what goes to a peer is as long as what comes from it.
    out[p] = swaps && p < s->me ? length(s, p, s->me) : length(s, s->me, p);
#ifdef OPEN_MPI
    // Open MPI 4.1's own non-blocking Alltoallv hangs or mixes parts up if, in place, some are empty.
    if (swaps && is_v(s) && !out[p]) out[p] = s->group;
#endif
    in[p] = swaps ? out[p] : length(s, p, s->me);
  }
  draw_side(s, &s->send, 100, parts_sent(s), out);
  draw_side(s, &s->recv, 200, parts_received(s), in);
}

// Clears the buffers, and writes new inputs into them.
static void renew_inputs(Step *s) {
  s->run++;
  for (int plain = 0; plain < 2; plain++) {
    memset(s->send.memory[plain], UNTOUCHED, s->send.bytes);
    memset(s->recv.memory[plain], UNTOUCHED, s->recv.bytes);
  }
  if (is_reduction(s)) {
    int total = 0;
    for (int p = 0; p < parts_summed(s); p++) total += s->send.counts[p];
    fill(s, s->in_place ? &s->recv : &s->send, 0, total, 0);
    return;
  }
  for (int p = 0; p < parts_sent(s); p++) fill(s, &s->send, p, s->send.counts[p], p);
  for (int p = 0; p < parts_received(s); p++)
    if (s->call == BCAST ? s->me == s->root : s->in_place && !scatters(s) && (all_to_all(s) || p == s->me))
      fill(s, &s->recv, p, s->recv.counts[p], p);
}

static void draw_buffers(Step *s) {
  if (is_reduction(s)) draw_reduction(s);
  else draw_move(s);
  renew_inputs(s);
}

#define ELEMENT(type, size, width) {type, #type, size, width}

static inline void draw_step(Step *s, MPI_Comm comm, uint64_t seed) {
  static const Element elements[] = {
      ELEMENT(MPI_INT, 4, 0), ELEMENT(MPI_UNSIGNED_CHAR, 1, 0),
      ELEMENT(MPI_FLOAT, 4, 4), ELEMENT(MPI_DOUBLE, 8, 8), ELEMENT(MPI_C_FLOAT_COMPLEX, 8, 4), ELEMENT(MPI_C_DOUBLE_COMPLEX, 16, 8),
      ELEMENT(MPI_REAL, 4, 4), ELEMENT(MPI_DOUBLE_PRECISION, 8, 8), ELEMENT(MPI_COMPLEX, 8, 4), ELEMENT(MPI_DOUBLE_COMPLEX, 16, 8),
      ELEMENT(MPI_REAL4, 4, 4), ELEMENT(MPI_REAL8, 8, 8), ELEMENT(MPI_COMPLEX8, 8, 4), ELEMENT(MPI_COMPLEX16, 16, 8)};
  *s = (Step){.seed = seed, .comm = comm, .tested = comm};
  MPI_Comm_rank(comm, &s->me);
  MPI_Comm_size(comm, &s->size);
  s->call = draw(s, 1, CALLS);
  s->element = &elements[draw(s, 2, LENGTH(elements))];
  s->root = draw(s, 3, s->size);
  s->group = draw(s, 4, 2) ? 1 : 3;
  s->amplitude = (double[]){0.01, 1, 35, 1e6}[draw(s, 5, 4)];
  s->op = s->element->size == s->element->width && draw(s, 6, 4) == 0 ? MPI_MAX : MPI_SUM;
  s->large = draw_mine(s, 7, 2);

  int compressed = s->op == MPI_SUM && s->element->width && getenv("SKEIN_MODE") && !strcmp(getenv("SKEIN_MODE"), "always");
  int scattered = s->call == REDUCE_SCATTER || s->call == REDUCE_SCATTER_BLOCK;
  int rooted = s->call == REDUCE || s->call == GATHER || s->call == GATHERV_ || s->call == SCATTER || s->call == SCATTERV_;
  // Left out are the in-place calls that would reach MPI and crash it, or leave bytes undefined.
  s->may_be_in_place = draw(s, 8, 3) == 0 && s->call != BCAST && (compressed || !(scattered || (s->call == REDUCE && s->root)));
#ifndef OPEN_MPI
  if (s->call == REDUCE_SCATTER && overlaps_in_mpich(s)) s->may_be_in_place = 0;
#endif
  s->in_place = s->may_be_in_place && (!rooted || s->me == s->root);
  draw_buffers(s);
}

// A step with nothing drawn but its values: parts of n floats, out of place.
static inline void simple_step(Step *s, MPI_Comm comm, enum Call call, int root, int n) {
  static const Element element = ELEMENT(MPI_FLOAT, 4, 4);
  *s = (Step){.seed = call, .call = call, .comm = comm, .tested = comm, .op = MPI_SUM, .element = &element,
              .root = root, .every_length = n, .group = 1, .amplitude = 1};
  MPI_Comm_rank(comm, &s->me);
  MPI_Comm_size(comm, &s->size);
  draw_buffers(s);
}

// Draws a communicator from among the parent's ranks, alike for the same seed.
static inline MPI_Comm draw_communicator(MPI_Comm parent, uint64_t seed) {
  MPI_Comm comm;
  uint64_t mine = mix(seed + rank + 1);
  switch (seed % 4) {
  case 0: MPI_Comm_dup(parent, &comm); break;
  case 1: MPI_Cart_create(parent, 1, &ranks, (int[]){1}, 0, &comm); break;
  case 2: MPI_Comm_split(parent, 0, mine % 100, &comm); break;
  default: MPI_Comm_split(parent, mine % 3 == 0, -rank, &comm);
  }
  return comm;
}
